#!/bin/sh
set -e
echo "the profile holds these packages:"
ls -d "$DEMO_PROFILE"/packages/*/
