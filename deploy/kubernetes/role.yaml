# All that a driver needs. Apply it in the namespace where executors are to run:
#
#     kubectl apply --namespace NAMESPACE --filename role.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  name: firesteel-driver
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: firesteel-driver
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [create, delete, list]
  # The executors' ticket. The driver cannot read any Secret.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [create]
  # A Job that runs nothing owns the rest, and expires unless the driver renews it.
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [create, delete, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: firesteel-driver
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: firesteel-driver
subjects:
  - kind: ServiceAccount
    name: firesteel-driver
