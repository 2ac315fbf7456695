# A control plane on host 1. Without a node, pods stay pending.
openssl genrsa -out "$D/sa.key" 2048 2>/dev/null
token=$(openssl rand -hex 16)
echo "$token,admin,admin,system:masters" >"$D/tokens.csv"
bg 1 "$D/etcd.log" etcd --data-dir "$D/etcd"
bg 1 "$D/api.log" kube-apiserver --etcd-servers=http://127.0.0.1:2379 --cert-dir="$D/api-certs" \
  --bind-address=10.77.0.1 --advertise-address=10.77.0.1 --service-cluster-ip-range=10.96.0.0/24 \
  --token-auth-file="$D/tokens.csv" --authorization-mode=RBAC \
  --service-account-issuer=https://kubernetes.default.svc --service-account-key-file="$D/sa.key" \
  --service-account-signing-key-file="$D/sa.key" --kubelet-preferred-address-types=InternalIP
retry 30 test -s "$D/api-certs/apiserver.key"
export KUBECONFIG=$D/kubeconfig KUBECACHEDIR=$D/cache
cat >"$KUBECONFIG" <<END
{"apiVersion":"v1","kind":"Config","current-context":"t",
 "clusters":[{"name":"t","cluster":{"server":"https://10.77.0.1:6443",
   "certificate-authority-data":"$(base64 -w0 "$D/api-certs/apiserver.crt")"}}],
 "users":[{"name":"t","user":{"token":"$token"}}],
 "contexts":[{"name":"t","context":{"cluster":"t","user":"t"}}]}
END
retry 60 on 1 kubectl get --raw /readyz
common=(--kubeconfig="$KUBECONFIG" --leader-elect=false --secure-port=0)
bg 1 "$D/cm.log" kube-controller-manager "${common[@]}" --root-ca-file="$D/api-certs/apiserver.crt" \
  --flex-volume-plugin-dir="$D/flex"
bg 1 "$D/sched.log" kube-scheduler "${common[@]}"
retry 60 on 1 kubectl get serviceaccount default
