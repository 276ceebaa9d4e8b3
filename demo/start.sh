# shellcheck shell=sh
# Activation runs this once for each of a host's services.
echo "starting ${service:?}"
