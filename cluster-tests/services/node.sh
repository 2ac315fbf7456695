# A Kubernetes node in QEMU, in software emulation, with the image localhost/firesteel:1. It needs
# the control plane. Its kubelet takes anonymous requests, which is fit only for a closed namespace.
X=$TOOLS/vm
if [ ! -d "$X" ]; then
  # Unpacked and never installed, so that the machine's own QEMU tools stay.
  mkdir -p "$D/debs"
  (
    cd "$D/debs"
    # shellcheck disable=SC2046
    apt-get download containerd runc containernetworking-plugins busybox-static \
      $(apt-cache depends linux-image-cloud-amd64 | awk '/Depends/{print $2}') \
      $(apt-get -s install --no-install-recommends qemu-system-x86 | awk '/^Inst/{print $2}')
    for package in *.deb; do dpkg -x "$package" "$X"; done
  )
fi

R=$D/root I=$D/image kernel=$(ls "$X/lib/modules")
add_busybox() {
  mkdir -p "$1/bin"
  cp "$X/bin/busybox" "$1/bin"
  for tool in $("$X/bin/busybox" --list); do [ -e "$1/bin/$tool" ] || ln -s busybox "$1/bin/$tool"; done
}
# add_libraries ROOT PROGRAM...
add_libraries() {
  { ldd "${@:2}" 2>/dev/null || true; } | grep -oE '\s/lib[^ ]+' | sort -u | xargs cp -L --parents -t "$1"
}
# save_image NAME CONFIG, from the files in $I/NAME
save_image() {
  tar -C "$I/$1" -cf "$I/layer.tar" .
  echo '{"architecture":"amd64","os":"linux","config":'"$2"',
    "rootfs":{"type":"layers","diff_ids":["sha256:'"$(sha256sum <"$I/layer.tar" | cut -c1-64)"'"]}}' >"$I/c.json"
  echo '[{"Config":"c.json","RepoTags":["localhost/'"$1"':1"],"Layers":["layer.tar"]}]' >"$I/manifest.json"
  tar -C "$I" -cf "$R/$1.tar" manifest.json c.json layer.tar
}

mkdir -p "$R"/{bin,proc,sys,dev,run,tmp,var/log,etc/cni/net.d,opt/cni/bin,lib/modules}
add_busybox "$R"
ln -s bin "$R/sbin"
ln -s ../run "$R/var/run"
cp "$X"/usr/bin/{containerd,containerd-shim-runc-v2,ctr} "$X/usr/sbin/runc" "$(command -v kubelet)" "$R/bin"
cp "$X"/usr/lib/cni/{ptp,host-local,loopback} "$R/opt/cni/bin"
add_libraries "$R" "$R"/bin/{containerd,ctr,runc,kubelet} "$R"/opt/cni/bin/*
cp "$X/lib/modules/$kernel"/kernel/{fs/overlayfs/overlay,drivers/net/{veth,net_failover,virtio_net},net/core/failover}.ko \
  "$X/lib/modules/$kernel"/kernel/drivers/virtio/*.ko "$R/lib/modules"

add_busybox "$I/box"
save_image box '{"Env":["PATH=/bin"],"Cmd":["sleep","inf"]}'

# What the Dockerfile makes, by hand: Python with the package, run by a user who is not root.
F=$I/firesteel
add_busybox "$F"
prefix=$(python -c 'import sys; print(sys.base_prefix)')
version=$(python -c 'import sysconfig; print(sysconfig.get_python_version())')
mkdir -p "$F$prefix"/{bin,lib} "$F/tmp"
chmod 1777 "$F/tmp"
cp "$prefix/bin/python$version" "$F$prefix/bin"
cp -P "$prefix"/lib/libpython* "$F$prefix/lib"
tar -C "$prefix/lib" --exclude={site-packages,test,idlelib,'config-*','*.opt-?.pyc'} -c "python$version" |
  tar -C "$F$prefix/lib" -x
# Drivers import it from there too, since they need the same build.
export PYTHONPATH=$F$prefix/lib/python$version/site-packages
pip install --quiet --target "$PYTHONPATH" .
printf '#!%s\nimport sys\nfrom firesteel._command import main\nsys.exit(main())\n' \
  "$prefix/bin/python$version" >"$F/bin/firesteel"
chmod -R a+rX "$F" && chmod +x "$F/bin/firesteel"
add_libraries "$F" "$F$prefix/bin/python$version" "$F$prefix/lib/python$version"/{lib-dynload,site-packages/firesteel}/*.so
save_image firesteel '{"Env":["PATH=/bin"],"User":"10001"}'

cp "$KUBECONFIG" "$R/etc/kubeconfig"
: >"$R/etc/resolv.conf"
echo 'root:x:0:0::/:/bin/sh' >"$R/etc/passwd"
echo '127.0.0.1 localhost vm1' >"$R/etc/hosts"
cat >"$R/etc/containerd.toml" <<END
version = 2
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "localhost/box:1"
disable_apparmor = true
END
echo '{"cniVersion":"1.0.0","name":"pods","plugins":[{"type":"ptp","ipam":{"type":"host-local",
 "subnet":"10.88.0.0/24","routes":[{"dst":"10.77.0.0/24"}]}}]}' >"$R/etc/cni/net.d/10.conflist"
cat >"$R/etc/kubelet.yaml" <<END
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
makeIPTablesUtilChains: false
authentication: {anonymous: {enabled: true}, webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
END
cat >"$R/init" <<'END'
#!/bin/sh
export PATH=/bin
mount -t proc proc /proc; mount -t sysfs sys /sys; mount -t cgroup2 none /sys/fs/cgroup
mount -t devtmpfs dev /dev; mount -t tmpfs run /run; mount --make-rshared /
for m in virtio_ring virtio virtio_pci_legacy_dev virtio_pci_modern_dev virtio_pci \
  failover net_failover virtio_net veth overlay; do insmod /lib/modules/$m.ko; done
hostname vm1; ip link set lo up; ip addr add 10.77.0.9/24 dev eth0; ip link set eth0 up
containerd -c /etc/containerd.toml &
for image in box firesteel; do until ctr -n k8s.io images import /$image.tar; do sleep 1; done; done
kubelet --config /etc/kubelet.yaml --kubeconfig /etc/kubeconfig --node-ip 10.77.0.9 &
while :; do sleep 1000; done
END
chmod +x "$R/init"
mke2fs -q -t ext4 -d "$R" "$D/disk.img" 2G

ip -n "${P}0" tuntap add tap0 mode tap
ip -n "${P}0" link set tap0 master br0 up
ip -n "${P}1" route add 10.88.0.0/24 via 10.77.0.9
bg 0 "$D/qemu.log" env LD_LIBRARY_PATH="$X/usr/lib/x86_64-linux-gnu:$X/lib/x86_64-linux-gnu" \
  QEMU_MODULE_DIR="$X/usr/lib/x86_64-linux-gnu/qemu" "$X/usr/bin/qemu-system-x86_64" \
  -L "$X/usr/share/qemu" -L "$X/usr/share/seabios" -accel tcg -smp 2 -m 2048 -nodefaults -display none \
  -no-reboot -serial "file:$D/console.log" -kernel "$X/boot/vmlinuz-$kernel" \
  -append 'console=ttyS0 root=/dev/nvme0n1 rootwait rw init=/init quiet panic=-1 mitigations=off' \
  -drive "file=$D/disk.img,format=raw,if=none,id=d,cache=unsafe" -device nvme,drive=d,serial=1 \
  -netdev tap,id=n,ifname=tap0,script=no,downscript=no -device virtio-net-pci,netdev=n,romfile=
retry 300 on 1 kubectl wait --for=condition=Ready node/vm1 --timeout=5s ||
  { tail -n 20 "$D/qemu.log" "$D/console.log" >&2 && false; }
