#!/bin/sh
set -e
echo "the profile holds an agent"
test -x "$DEMO_PROFILE/bin/nixfleet-agent"
