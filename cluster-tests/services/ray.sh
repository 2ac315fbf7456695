# A namespace with loopback alone, for Ray's own test cluster. Without the first file and these
# variables, Ray would query cloud metadata services and probe a public address.
ip netns add "${P}0"
ip -n "${P}0" link set lo up
echo '{}' >"$D/ray_bootstrap_config.yaml"
echo 'nameserver 127.0.0.1' >"$D/resolv.conf"
export HOME=$D RAY_TMPDIR=$D RAY_USAGE_STATS_ENABLED=0 RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER=0
