# Hosts are network namespaces on a bridge that lives in a namespace of its own. They have no default
# route, and nothing is added to the machine's own network.
export P=${P:-firesteel$$-}

# net_up 3 makes the hosts ${P}1 to ${P}3, at 10.77.0.1 to 10.77.0.3.
net_up() {
  ip netns add "${P}0"
  ip -n "${P}0" link add br0 up type bridge
  for i in $(seq "$1"); do
    ip netns add "$P$i"
    ip -n "${P}0" link add "p$i" type veth peer name eth0 netns "$P$i"
    ip -n "${P}0" link set "p$i" master br0 up
    ip -n "$P$i" addr add "10.77.0.$i/24" dev eth0
    ip -n "$P$i" link set eth0 up
    ip -n "$P$i" link set lo up
  done
}

# Ends every process of the hosts, by id.
net_down() {
  for i in $(seq 0 "$1"); do
    ip netns pids "$P$i" | xargs -r kill -9 || true
    ip netns del "$P$i"
  done
}

on() {
  ip netns exec "$P$1" "${@:2}"
}

# bg HOST LOG COMMAND
bg() {
  ip netns exec "$P$1" setsid -f "${@:3}" </dev/null >"$2" 2>&1
}

# retry SECONDS COMMAND
retry() {
  local end=$((SECONDS + $1))
  until "${@:2}" >/dev/null 2>&1; do
    [ $SECONDS -lt $end ] || { echo "timed out: ${*:2}" >&2; return 1; }
    sleep 0.2
  done
}
