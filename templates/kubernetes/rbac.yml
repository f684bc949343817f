# The rights that s3fleet needs. A cluster admin applies this once, then binds the roles to the deployer:
#
#   kubectl create clusterrolebinding s3fleet --clusterrole s3fleet-deployer --user NAME
#   kubectl create clusterrolebinding s3fleet-policy --clusterrole s3fleet-policy --user NAME
#
# Bound cluster-wide, s3fleet-deployer makes its own namespaces, and can read every Secret in the cluster.
# To confine it, create each tenant's namespace yourself and bind the role there alone:
#
#   kubectl create rolebinding s3fleet -n FLEET-TENANT --clusterrole s3fleet-deployer --user NAME
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: s3fleet-deployer
rules:
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get, create, patch, delete]
  - apiGroups: [""]
    resources: [secrets, pods]
    verbs: [get, list, create, patch, delete]
  - apiGroups: [""]
    resources: [services, resourcequotas]
    verbs: [list, create, patch, delete]
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, create, update, delete]
  - apiGroups: [""]
    resources: [persistentvolumeclaims]
    verbs: [get, list, create, delete]
  - apiGroups: [""]
    resources: [events]
    verbs: [list]
  - apiGroups: [""]
    resources: [pods/log]
    verbs: [get]
  - apiGroups: [""]
    resources: [pods/portforward]
    verbs: [get, create]
  - apiGroups: [apps]
    resources: [statefulsets]
    verbs: [list, create, patch, delete]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [list, create, patch, delete]
  - apiGroups: [networking.k8s.io]
    resources: [networkpolicies]
    verbs: [list, create, patch, delete]
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    verbs: [list]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, create, update, delete]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingadmissionpolicies, validatingadmissionpolicybindings]
    resourceNames: [s3fleet-fixed-pools]
    verbs: [get]
---
# Optional: lets s3fleet install the admission policy that refuses to scale a pool.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: s3fleet-policy
rules:
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingadmissionpolicies, validatingadmissionpolicybindings]
    resourceNames: [s3fleet-fixed-pools]
    verbs: [get, create, patch]
