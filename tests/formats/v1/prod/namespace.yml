- apiVersion: v1
  kind: Namespace
  metadata:
    name: storage
    labels:
      app.kubernetes.io/managed-by: s3fleet
      s3fleet/fleet: prod
      s3fleet/tenant: hooli
      pod-security.kubernetes.io/enforce: restricted
      pod-security.kubernetes.io/warn: restricted
    annotations:
      s3fleet/digest: 8044aa7adac7
      s3fleet/created: 'true'
- apiVersion: v1
  kind: PersistentVolumeClaim
  metadata:
    name: volume1-main-0
    namespace: storage
    labels:
      app.kubernetes.io/managed-by: s3fleet
      s3fleet/fleet: prod
      s3fleet/tenant: hooli
      s3fleet/id: '44444444444444444444444444444444'
      s3fleet/pool: main
    annotations:
      s3fleet/digest: 4666c8e35d76
  spec:
    accessModes:
    - ReadWriteOnce
    resources:
      requests:
        storage: '10737418240'
    storageClassName: fast
- apiVersion: v1
  kind: PersistentVolumeClaim
  metadata:
    name: volume2-main-0
    namespace: storage
    labels:
      app.kubernetes.io/managed-by: s3fleet
      s3fleet/fleet: prod
      s3fleet/tenant: hooli
      s3fleet/id: '44444444444444444444444444444444'
      s3fleet/pool: main
    annotations:
      s3fleet/digest: 71e91d19c55f
  spec:
    accessModes:
    - ReadWriteOnce
    resources:
      requests:
        storage: '10737418240'
    storageClassName: fast
- apiVersion: v1
  kind: PersistentVolumeClaim
  metadata:
    name: volume1-main-1
    namespace: storage
    labels:
      app.kubernetes.io/managed-by: s3fleet
      s3fleet/fleet: prod
      s3fleet/tenant: hooli
      s3fleet/id: '44444444444444444444444444444444'
      s3fleet/pool: main
    annotations:
      s3fleet/digest: 43c58ab02e29
  spec:
    accessModes:
    - ReadWriteOnce
    resources:
      requests:
        storage: '10737418240'
    storageClassName: fast
- apiVersion: v1
  kind: PersistentVolumeClaim
  metadata:
    name: volume2-main-1
    namespace: storage
    labels:
      app.kubernetes.io/managed-by: s3fleet
      s3fleet/fleet: prod
      s3fleet/tenant: hooli
      s3fleet/id: '44444444444444444444444444444444'
      s3fleet/pool: main
    annotations:
      s3fleet/digest: 81e7c348f29e
  spec:
    accessModes:
    - ReadWriteOnce
    resources:
      requests:
        storage: '10737418240'
    storageClassName: fast
- apiVersion: v1
  kind: ConfigMap
  metadata:
    name: s3fleet-manifest
    namespace: storage
    labels:
      app.kubernetes.io/managed-by: s3fleet
  data:
    document.json: |-
      {
       "epoch": 2,
       "fallback": {},
       "images": {
        "images.example/minio:1": [
         "minio",
         "2025-01-20T14-49-07Z"
        ]
       },
       "layout": {
        "binary": {
         "kind": "conda",
         "location": "latest",
         "sha256": null
        },
        "builds": {
         "any": {
          "cpu": "any",
          "image": "images.example/minio:1",
          "package": null,
          "product": null,
          "release": null,
          "sha256": ""
         }
        },
        "cluster": {
         "context": "prod",
         "domain": "k8s.example",
         "identity": "test-cluster",
         "namespace": "storage",
         "public_url": "https://hooli.example.com:8443",
         "via": "node4"
        },
        "deployment_id": "44444444-4444-4444-8444-444444444444",
        "engine": "minio",
        "former_hosts": [],
        "gateways": [],
        "id": "44444444444444444444444444444444",
        "origin": null,
        "parity": 2,
        "pools": [
         {
          "arguments": [],
          "directories": [
           "/volume1/data",
           "/volume2/data"
          ],
          "hosts": [
           "hooli/main-0",
           "hooli/main-1"
          ],
          "name": "main",
          "order": [],
          "set_size": 4,
          "storage_class": "fast",
          "volume_size": 10737418240
         }
        ],
        "ports": {
         "s3": 9000,
         "service": 8443
        },
        "retired_pools": [],
        "topology": "cloud-scale"
       },
       "newest_release": "2025-01-20T14-49-07Z",
       "pending": false,
       "pools": {
        "main": {
         "active": "0f1aff2a0679",
         "previous": null,
         "verified": "0f1aff2a0679"
        }
       },
       "revision": 3,
       "secrets_serial": 1,
       "state": "active",
       "trust": "-----BEGIN CERTIFICATE-----\nMIIBvzCCAWWgAwIBAgIUK/bD186UlOFsZUwcdK3eYEKMp0kwCgYIKoZIzj0EAwIw\nOzEVMBMGA1UECgwMczNmbGVldCBwcm9kMSIwIAYDVQQDDBlob29saSBDQSBlMTAx\nYjE3NmMwN2U4NGFmMCAXDTE2MTIyNzE5NDM1MloYDzMwMjYwNDI3MTk0MzUyWjA7\nMRUwEwYDVQQKDAxzM2ZsZWV0IHByb2QxIjAgBgNVBAMMGWhvb2xpIENBIGUxMDFi\nMTc2YzA3ZTg0YWYwWTATBgcqhkjOPQIBBggqhkjOPQMBBwNCAAS8QqHfC0CNkJJ6\nNwn2RZJUEpXHQC6mNsUCaywRCaPXOEUn5vhJ/NXSn2rGJtsKpTEql+HRdepVBiAr\nZNGdurn2o0UwQzASBgNVHRMBAf8ECDAGAQH/AgEAMA4GA1UdDwEB/wQEAwIBhjAd\nBgNVHQ4EFgQUrL4FaxNcGVglwKaJqqFUKwxaKLEwCgYIKoZIzj0EAwIDSAAwRQIg\nIBW5Ap1tvf9Iyk6B0SOGcXc5eK+UtP38hIE8ymi0liECIQC4IKpOigJAxmF5Z9t2\n5Ioa1F/mxpcyA44Kl8QevlfTvA==\n-----END CERTIFICATE-----\n",
       "version": 1
      }
- apiVersion: v1
  kind: Service
  metadata:
    name: nodes
    namespace: storage
    labels:
      app.kubernetes.io/managed-by: s3fleet
      s3fleet/fleet: prod
      s3fleet/tenant: hooli
    annotations:
      s3fleet/digest: 5d023f019025
  spec:
    clusterIP: None
    publishNotReadyAddresses: true
    selector:
      s3fleet/fleet: prod
      s3fleet/tenant: hooli
    ports:
    - name: s3
      port: 9000
      protocol: TCP
- apiVersion: v1
  kind: Service
  metadata:
    name: s3
    namespace: storage
    labels:
      app.kubernetes.io/managed-by: s3fleet
      s3fleet/fleet: prod
      s3fleet/tenant: hooli
    annotations:
      scheme: internal
      s3fleet/digest: a2e5ef7b3605
  spec:
    type: LoadBalancer
    selector:
      s3fleet/fleet: prod
      s3fleet/tenant: hooli
    ports:
    - name: s3
      port: 8443
      protocol: TCP
      targetPort: 9000
      nodePort: 30443
- apiVersion: policy/v1
  kind: PodDisruptionBudget
  metadata:
    name: quorum
    namespace: storage
    labels:
      app.kubernetes.io/managed-by: s3fleet
      s3fleet/fleet: prod
      s3fleet/tenant: hooli
    annotations:
      s3fleet/digest: a945c19e2078
  spec:
    maxUnavailable: 0
    selector:
      matchLabels:
        s3fleet/fleet: prod
        s3fleet/tenant: hooli
- apiVersion: networking.k8s.io/v1
  kind: NetworkPolicy
  metadata:
    name: servers
    namespace: storage
    labels:
      app.kubernetes.io/managed-by: s3fleet
      s3fleet/fleet: prod
      s3fleet/tenant: hooli
    annotations:
      s3fleet/digest: a583fe0df9d5
  spec:
    podSelector:
      matchLabels:
        s3fleet/fleet: prod
        s3fleet/tenant: hooli
    policyTypes:
    - Ingress
    ingress:
    - ports:
      - port: 9000
        protocol: TCP
- apiVersion: v1
  kind: Secret
  metadata:
    name: server-0f1aff2a0679
    namespace: storage
    labels:
      app.kubernetes.io/managed-by: s3fleet
      s3fleet/fleet: prod
      s3fleet/tenant: hooli
      s3fleet/generation: 0f1aff2a0679
    annotations:
      s3fleet/digest: 44aa74d2b6d7
  immutable: true
  data:
    GOMEMLIMIT: OTY2MzY3NjQx
    MINIO_BROWSER: b2Zm
    MINIO_ROOT_PASSWORD: aG9vbGktdGVzdC1zZWNyZXQ=
    MINIO_ROOT_USER: aG9vbGktYWNjZXNz
    MINIO_SITE_REGION: dXMtZWFzdC0x
    MINIO_STORAGE_CLASS_STANDARD: RUM6Mg==
    MINIO_UPDATE: b2Zm
    generation.json: eyJpZCI6ICIwZjFhZmYyYTA2NzkiLCAic2hvd24iOiB7InVuaXQiOiAie1xuIFwibWV0YWRhdGFcIjoge1xuICBcImxhYmVsc1wiOiB7XG4gICBcInMzZmxlZXQvZmxlZXRcIjogXCJwcm9kXCIsXG4gICBcInMzZmxlZXQvdGVuYW50XCI6IFwiaG9vbGlcIixcbiAgIFwiczNmbGVldC9wb29sXCI6IFwibWFpblwiLFxuICAgXCJzM2ZsZWV0L2dlbmVyYXRpb25cIjogXCJHRU5FUkFUSU9OXCJcbiAgfSxcbiAgXCJhbm5vdGF0aW9uc1wiOiB7XG4gICBcInRlYW1cIjogXCJzdG9yYWdlXCJcbiAgfVxuIH0sXG4gXCJzcGVjXCI6IHtcbiAgXCJhdXRvbW91bnRTZXJ2aWNlQWNjb3VudFRva2VuXCI6IGZhbHNlLFxuICBcImVuYWJsZVNlcnZpY2VMaW5rc1wiOiBmYWxzZSxcbiAgXCJ0ZXJtaW5hdGlvbkdyYWNlUGVyaW9kU2Vjb25kc1wiOiA3MCxcbiAgXCJzZWN1cml0eUNvbnRleHRcIjoge1xuICAgXCJydW5Bc05vblJvb3RcIjogdHJ1ZSxcbiAgIFwicnVuQXNVc2VyXCI6IDEwMDAsXG4gICBcInJ1bkFzR3JvdXBcIjogMTAwMCxcbiAgIFwiZnNHcm91cFwiOiAxMDAwLFxuICAgXCJmc0dyb3VwQ2hhbmdlUG9saWN5XCI6IFwiT25Sb290TWlzbWF0Y2hcIixcbiAgIFwic2VjY29tcFByb2ZpbGVcIjoge1xuICAgIFwidHlwZVwiOiBcIlJ1bnRpbWVEZWZhdWx0XCJcbiAgIH1cbiAgfSxcbiAgXCJhZmZpbml0eVwiOiB7XG4gICBcInBvZEFudGlBZmZpbml0eVwiOiB7XG4gICAgXCJwcmVmZXJyZWREdXJpbmdTY2hlZHVsaW5nSWdub3JlZER1cmluZ0V4ZWN1dGlvblwiOiBbXG4gICAgIHtcbiAgICAgIFwid2VpZ2h0XCI6IDEwMCxcbiAgICAgIFwicG9kQWZmaW5pdHlUZXJtXCI6IHtcbiAgICAgICBcImxhYmVsU2VsZWN0b3JcIjoge1xuICAgICAgICBcIm1hdGNoTGFiZWxzXCI6IHtcbiAgICAgICAgIFwiczNmbGVldC9mbGVldFwiOiBcInByb2RcIixcbiAgICAgICAgIFwiczNmbGVldC90ZW5hbnRcIjogXCJob29saVwiLFxuICAgICAgICAgXCJzM2ZsZWV0L3Bvb2xcIjogXCJtYWluXCJcbiAgICAgICAgfVxuICAgICAgIH0sXG4gICAgICAgXCJ0b3BvbG9neUtleVwiOiBcImt1YmVybmV0ZXMuaW8vaG9zdG5hbWVcIlxuICAgICAgfVxuICAgICB9XG4gICAgXVxuICAgfVxuICB9LFxuICBcInRvcG9sb2d5U3ByZWFkQ29uc3RyYWludHNcIjogW1xuICAge1xuICAgIFwibGFiZWxTZWxlY3RvclwiOiB7XG4gICAgIFwibWF0Y2hMYWJlbHNcIjoge1xuICAgICAgXCJzM2ZsZWV0L2ZsZWV0XCI6IFwicHJvZFwiLFxuICAgICAgXCJzM2ZsZWV0L3RlbmFudFwiOiBcImhvb2xpXCIsXG4gICAgICBcInMzZmxlZXQvcG9vbFwiOiBcIm1haW5cIlxuICAgICB9XG4gICAgfSxcbiAgICBcInRvcG9sb2d5S2V5XCI6IFwidG9wb2xvZ3kua3ViZXJuZXRlcy5pby96b25lXCIsXG4gICAgXCJtYXhTa2V3XCI6IDEsXG4gICAgXCJ3aGVuVW5zYXRpc2ZpYWJsZVwiOiBcIlNjaGVkdWxlQW55d2F5XCJcbiAgIH1cbiAgXSxcbiAgXCJub2RlU2VsZWN0b3JcIjoge1xuICAgXCJkaXNrXCI6IFwic3NkXCJcbiAgfSxcbiAgXCJ0b2xlcmF0aW9uc1wiOiBbXG4gICB7XG4gICAgXCJrZXlcIjogXCJzdG9yYWdlXCIsXG4gICAgXCJvcGVyYXRvclwiOiBcIkVxdWFsXCIsXG4gICAgXCJ2YWx1ZVwiOiBcInMzXCIsXG4gICAgXCJlZmZlY3RcIjogXCJOb0V4ZWN1dGVcIixcbiAgICBcInRvbGVyYXRpb25TZWNvbmRzXCI6IDYwXG4gICB9XG4gIF0sXG4gIFwiaW1hZ2VQdWxsU2VjcmV0c1wiOiBbXG4gICB7XG4gICAgXCJuYW1lXCI6IFwicHVsbFwiXG4gICB9XG4gIF0sXG4gIFwiY29udGFpbmVyc1wiOiBbXG4gICB7XG4gICAgXCJuYW1lXCI6IFwic2VydmVyXCIsXG4gICAgXCJpbWFnZVwiOiBcImltYWdlcy5leGFtcGxlL21pbmlvOjFcIixcbiAgICBcImltYWdlUHVsbFBvbGljeVwiOiBcIklmTm90UHJlc2VudFwiLFxuICAgIFwiYXJnc1wiOiBbXG4gICAgIFwic2VydmVyXCIsXG4gICAgIFwiLS1xdWlldFwiLFxuICAgICBcIi0tY2VydHMtZGlyXCIsXG4gICAgIFwiL2V0Yy9zM2ZsZWV0L2NlcnRzXCIsXG4gICAgIFwiLS1hZGRyZXNzXCIsXG4gICAgIFwiOjkwMDBcIixcbiAgICAgXCItLWRucy1jYWNoZS10dGxcIixcbiAgICAgXCIyc1wiLFxuICAgICBcImh0dHBzOi8vbWFpbi17MC4uLjF9Lm5vZGVzLnN0b3JhZ2Uuc3ZjLms4cy5leGFtcGxlOjkwMDAvdm9sdW1lezEuLi4yfS9kYXRhXCJcbiAgICBdLFxuICAgIFwiZW52XCI6IFtcbiAgICAge1xuICAgICAgXCJuYW1lXCI6IFwiSE9NRVwiLFxuICAgICAgXCJ2YWx1ZVwiOiBcIi90bXBcIlxuICAgICB9LFxuICAgICB7XG4gICAgICBcIm5hbWVcIjogXCJHT01FTUxJTUlUXCIsXG4gICAgICBcInZhbHVlRnJvbVwiOiB7XG4gICAgICAgXCJzZWNyZXRLZXlSZWZcIjoge1xuICAgICAgICBcIm5hbWVcIjogXCJzZXJ2ZXItR0VORVJBVElPTlwiLFxuICAgICAgICBcImtleVwiOiBcIkdPTUVNTElNSVRcIlxuICAgICAgIH1cbiAgICAgIH1cbiAgICAgfSxcbiAgICAge1xuICAgICAgXCJuYW1lXCI6IFwiTUlOSU9fQlJPV1NFUlwiLFxuICAgICAgXCJ2YWx1ZUZyb21cIjoge1xuICAgICAgIFwic2VjcmV0S2V5UmVmXCI6IHtcbiAgICAgICAgXCJuYW1lXCI6IFwic2VydmVyLUdFTkVSQVRJT05cIixcbiAgICAgICAgXCJrZXlcIjogXCJNSU5JT19CUk9XU0VSXCJcbiAgICAgICB9XG4gICAgICB9XG4gICAgIH0sXG4gICAgIHtcbiAgICAgIFwibmFtZVwiOiBcIk1JTklPX1JPT1RfUEFTU1dPUkRcIixcbiAgICAgIFwidmFsdWVGcm9tXCI6IHtcbiAgICAgICBcInNlY3JldEtleVJlZlwiOiB7XG4gICAgICAgIFwibmFtZVwiOiBcInNlcnZlci1HRU5FUkFUSU9OXCIsXG4gICAgICAgIFwia2V5XCI6IFwiTUlOSU9fUk9PVF9QQVNTV09SRFwiXG4gICAgICAgfVxuICAgICAgfVxuICAgICB9LFxuICAgICB7XG4gICAgICBcIm5hbWVcIjogXCJNSU5JT19ST09UX1VTRVJcIixcbiAgICAgIFwidmFsdWVGcm9tXCI6IHtcbiAgICAgICBcInNlY3JldEtleVJlZlwiOiB7XG4gICAgICAgIFwibmFtZVwiOiBcInNlcnZlci1HRU5FUkFUSU9OXCIsXG4gICAgICAgIFwia2V5XCI6IFwiTUlOSU9fUk9PVF9VU0VSXCJcbiAgICAgICB9XG4gICAgICB9XG4gICAgIH0sXG4gICAgIHtcbiAgICAgIFwibmFtZVwiOiBcIk1JTklPX1NJVEVfUkVHSU9OXCIsXG4gICAgICBcInZhbHVlRnJvbVwiOiB7XG4gICAgICAgXCJzZWNyZXRLZXlSZWZcIjoge1xuICAgICAgICBcIm5hbWVcIjogXCJzZXJ2ZXItR0VORVJBVElPTlwiLFxuICAgICAgICBcImtleVwiOiBcIk1JTklPX1NJVEVfUkVHSU9OXCJcbiAgICAgICB9XG4gICAgICB9XG4gICAgIH0sXG4gICAgIHtcbiAgICAgIFwibmFtZVwiOiBcIk1JTklPX1NUT1JBR0VfQ0xBU1NfU1RBTkRBUkRcIixcbiAgICAgIFwidmFsdWVGcm9tXCI6IHtcbiAgICAgICBcInNlY3JldEtleVJlZlwiOiB7XG4gICAgICAgIFwibmFtZVwiOiBcInNlcnZlci1HRU5FUkFUSU9OXCIsXG4gICAgICAgIFwia2V5XCI6IFwiTUlOSU9fU1RPUkFHRV9DTEFTU19TVEFOREFSRFwiXG4gICAgICAgfVxuICAgICAgfVxuICAgICB9LFxuICAgICB7XG4gICAgICBcIm5hbWVcIjogXCJNSU5JT19VUERBVEVcIixcbiAgICAgIFwidmFsdWVGcm9tXCI6IHtcbiAgICAgICBcInNlY3JldEtleVJlZlwiOiB7XG4gICAgICAgIFwibmFtZVwiOiBcInNlcnZlci1HRU5FUkFUSU9OXCIsXG4gICAgICAgIFwia2V5XCI6IFwiTUlOSU9fVVBEQVRFXCJcbiAgICAgICB9XG4gICAgICB9XG4gICAgIH1cbiAgICBdLFxuICAgIFwicG9ydHNcIjogW1xuICAgICB7XG4gICAgICBcImNvbnRhaW5lclBvcnRcIjogOTAwMCxcbiAgICAgIFwicHJvdG9jb2xcIjogXCJUQ1BcIlxuICAgICB9XG4gICAgXSxcbiAgICBcInJlc291cmNlc1wiOiB7XG4gICAgIFwibGltaXRzXCI6IHtcbiAgICAgIFwibWVtb3J5XCI6IFwiMTA3Mzc0MTgyNFwiXG4gICAgIH1cbiAgICB9LFxuICAgIFwic3RhcnR1cFByb2JlXCI6IHtcbiAgICAgXCJodHRwR2V0XCI6IHtcbiAgICAgIFwicGF0aFwiOiBcIi9taW5pby9oZWFsdGgvbGl2ZVwiLFxuICAgICAgXCJwb3J0XCI6IDkwMDAsXG4gICAgICBcInNjaGVtZVwiOiBcIkhUVFBTXCJcbiAgICAgfSxcbiAgICAgXCJwZXJpb2RTZWNvbmRzXCI6IDEsXG4gICAgIFwidGltZW91dFNlY29uZHNcIjogNSxcbiAgICAgXCJmYWlsdXJlVGhyZXNob2xkXCI6IDYwMFxuICAgIH0sXG4gICAgXCJsaXZlbmVzc1Byb2JlXCI6IHtcbiAgICAgXCJodHRwR2V0XCI6IHtcbiAgICAgIFwicGF0aFwiOiBcIi9taW5pby9oZWFsdGgvbGl2ZVwiLFxuICAgICAgXCJwb3J0XCI6IDkwMDAsXG4gICAgICBcInNjaGVtZVwiOiBcIkhUVFBTXCJcbiAgICAgfSxcbiAgICAgXCJwZXJpb2RTZWNvbmRzXCI6IDEwLFxuICAgICBcInRpbWVvdXRTZWNvbmRzXCI6IDUsXG4gICAgIFwiZmFpbHVyZVRocmVzaG9sZFwiOiA2XG4gICAgfSxcbiAgICBcInJlYWRpbmVzc1Byb2JlXCI6IHtcbiAgICAgXCJodHRwR2V0XCI6IHtcbiAgICAgIFwicGF0aFwiOiBcIi9taW5pby9oZWFsdGgvY2x1c3Rlci9yZWFkXCIsXG4gICAgICBcInBvcnRcIjogOTAwMCxcbiAgICAgIFwic2NoZW1lXCI6IFwiSFRUUFNcIlxuICAgICB9LFxuICAgICBcInBlcmlvZFNlY29uZHNcIjogMixcbiAgICAgXCJ0aW1lb3V0U2Vjb25kc1wiOiA1LFxuICAgICBcImZhaWx1cmVUaHJlc2hvbGRcIjogMlxuICAgIH0sXG4gICAgXCJsaWZlY3ljbGVcIjoge1xuICAgICBcInByZVN0b3BcIjoge1xuICAgICAgXCJzbGVlcFwiOiB7XG4gICAgICAgXCJzZWNvbmRzXCI6IDNcbiAgICAgIH1cbiAgICAgfVxuICAgIH0sXG4gICAgXCJzZWN1cml0eUNvbnRleHRcIjoge1xuICAgICBcImFsbG93UHJpdmlsZWdlRXNjYWxhdGlvblwiOiBmYWxzZSxcbiAgICAgXCJyZWFkT25seVJvb3RGaWxlc3lzdGVtXCI6IHRydWUsXG4gICAgIFwiY2FwYWJpbGl0aWVzXCI6IHtcbiAgICAgIFwiZHJvcFwiOiBbXG4gICAgICAgXCJBTExcIlxuICAgICAgXVxuICAgICB9XG4gICAgfSxcbiAgICBcInZvbHVtZU1vdW50c1wiOiBbXG4gICAgIHtcbiAgICAgIFwibmFtZVwiOiBcImNvbmZpZ1wiLFxuICAgICAgXCJtb3VudFBhdGhcIjogXCIvZXRjL3MzZmxlZXRcIixcbiAgICAgIFwicmVhZE9ubHlcIjogdHJ1ZVxuICAgICB9LFxuICAgICB7XG4gICAgICBcIm5hbWVcIjogXCJ0bXBcIixcbiAgICAgIFwibW91bnRQYXRoXCI6IFwiL3RtcFwiXG4gICAgIH0sXG4gICAgIHtcbiAgICAgIFwibmFtZVwiOiBcInZvbHVtZTFcIixcbiAgICAgIFwibW91bnRQYXRoXCI6IFwiL3ZvbHVtZTFcIlxuICAgICB9LFxuICAgICB7XG4gICAgICBcIm5hbWVcIjogXCJ2b2x1bWUyXCIsXG4gICAgICBcIm1vdW50UGF0aFwiOiBcIi92b2x1bWUyXCJcbiAgICAgfVxuICAgIF1cbiAgIH1cbiAgXSxcbiAgXCJ2b2x1bWVzXCI6IFtcbiAgIHtcbiAgICBcIm5hbWVcIjogXCJjb25maWdcIixcbiAgICBcInByb2plY3RlZFwiOiB7XG4gICAgIFwiZGVmYXVsdE1vZGVcIjogMjg4LFxuICAgICBcInNvdXJjZXNcIjogW1xuICAgICAge1xuICAgICAgIFwic2VjcmV0XCI6IHtcbiAgICAgICAgXCJuYW1lXCI6IFwidGxzXCIsXG4gICAgICAgIFwiaXRlbXNcIjogW1xuICAgICAgICAge1xuICAgICAgICAgIFwia2V5XCI6IFwidGxzLmNydFwiLFxuICAgICAgICAgIFwicGF0aFwiOiBcImNlcnRzL3B1YmxpYy5jcnRcIlxuICAgICAgICAgfSxcbiAgICAgICAgIHtcbiAgICAgICAgICBcImtleVwiOiBcInRscy5rZXlcIixcbiAgICAgICAgICBcInBhdGhcIjogXCJjZXJ0cy9wcml2YXRlLmtleVwiXG4gICAgICAgICB9XG4gICAgICAgIF1cbiAgICAgICB9XG4gICAgICB9LFxuICAgICAge1xuICAgICAgIFwic2VjcmV0XCI6IHtcbiAgICAgICAgXCJuYW1lXCI6IFwic2VydmVyLUdFTkVSQVRJT05cIixcbiAgICAgICAgXCJpdGVtc1wiOiBbXG4gICAgICAgICB7XG4gICAgICAgICAgXCJrZXlcIjogXCJjYS5jcnRcIixcbiAgICAgICAgICBcInBhdGhcIjogXCJjZXJ0cy9DQXMvY2EuY3J0XCJcbiAgICAgICAgIH1cbiAgICAgICAgXVxuICAgICAgIH1cbiAgICAgIH1cbiAgICAgXVxuICAgIH1cbiAgIH0sXG4gICB7XG4gICAgXCJuYW1lXCI6IFwidG1wXCIsXG4gICAgXCJlbXB0eURpclwiOiB7fVxuICAgfVxuICBdXG4gfVxufSIsICJlbnYiOiAiIyBXcml0dGVuIGJ5IHMzZmxlZXQuIEVkaXRzIGNvdW50IGFzIGRyaWZ0OyBjaGFuZ2UgYGVudmAgaW4gdGhlIHNwZWMgaW5zdGVhZC5cbkdPTUVNTElNSVQ9Jzk2NjM2NzY0MSdcbk1JTklPX0JST1dTRVI9J29mZidcbk1JTklPX1JPT1RfUEFTU1dPUkQ9JzxzZWNyZXQgOGEzY2E0ZDYyMGQxPidcbk1JTklPX1JPT1RfVVNFUj0nPHNlY3JldCAzNzAzNzNiMGVjZDM+J1xuTUlOSU9fU0lURV9SRUdJT049J3VzLWVhc3QtMSdcbk1JTklPX1NUT1JBR0VfQ0xBU1NfU1RBTkRBUkQ9J0VDOjInXG5NSU5JT19VUERBVEU9J29mZidcbiIsICJjYS5jcnQiOiAiLS0tLS1CRUdJTiBDRVJUSUZJQ0FURS0tLS0tXG5NSUlCdnpDQ0FXV2dBd0lCQWdJVUsvYkQxODZVbE9Gc1pVd2NkSzNlWUVLTXAwa3dDZ1lJS29aSXpqMEVBd0l3XG5PekVWTUJNR0ExVUVDZ3dNY3pObWJHVmxkQ0J3Y205a01TSXdJQVlEVlFRRERCbG9iMjlzYVNCRFFTQmxNVEF4XG5ZakUzTm1Nd04yVTROR0ZtTUNBWERURTJNVEl5TnpFNU5ETTFNbG9ZRHpNd01qWXdOREkzTVRrME16VXlXakE3XG5NUlV3RXdZRFZRUUtEQXh6TTJac1pXVjBJSEJ5YjJReElqQWdCZ05WQkFNTUdXaHZiMnhwSUVOQklHVXhNREZpXG5NVGMyWXpBM1pUZzBZV1l3V1RBVEJnY3Foa2pPUFFJQkJnZ3Foa2pPUFFNQkJ3TkNBQVM4UXFIZkMwQ05rSko2XG5Od24yUlpKVUVwWEhRQzZtTnNVQ2F5d1JDYVBYT0VVbjV2aEovTlhTbjJyR0p0c0twVEVxbCtIUmRlcFZCaUFyXG5aTkdkdXJuMm8wVXdRekFTQmdOVkhSTUJBZjhFQ0RBR0FRSC9BZ0VBTUE0R0ExVWREd0VCL3dRRUF3SUJoakFkXG5CZ05WSFE0RUZnUVVyTDRGYXhOY0dWZ2x3S2FKcXFGVUt3eGFLTEV3Q2dZSUtvWkl6ajBFQXdJRFNBQXdSUUlnXG5JQlc1QXAxdHZmOUl5azZCMFNPR2NYYzVlSytVdFAzOGhJRTh5bWkwbGlFQ0lRQzRJS3BPaWdKQXhtRjVaOXQyXG41SW9hMUYvbXhwY3lBNDRLbDhRZXZsZlR2QT09XG4tLS0tLUVORCBDRVJUSUZJQ0FURS0tLS0tXG4ifSwgInNldHRpbmdzIjogeyJHT01FTUxJTUlUIjogIjk2NjM2NzY0MSIsICJNSU5JT19CUk9XU0VSIjogIm9mZiIsICJNSU5JT19ST09UX1BBU1NXT1JEIjogIic8c2VjcmV0IDhhM2NhNGQ2MjBkMT4nIiwgIk1JTklPX1JPT1RfVVNFUiI6ICInPHNlY3JldCAzNzAzNzNiMGVjZDM+JyIsICJNSU5JT19TSVRFX1JFR0lPTiI6ICJ1cy1lYXN0LTEiLCAiTUlOSU9fU1RPUkFHRV9DTEFTU19TVEFOREFSRCI6ICJFQzoyIiwgIk1JTklPX1VQREFURSI6ICJvZmYiLCAicG9ydHMiOiAiOTAwMCIsICJiaW5hcnkiOiAiaW1hZ2VzLmV4YW1wbGUvbWluaW86MSIsICJTMyByZWdpb24iOiAidXMtZWFzdC0xIiwgIm1lbW9yeSBsaW1pdCI6ICIxIEdpQiIsICJzcHJlYWQiOiAiXCJwcmVmZXJyZWRcIiIsICJub2RlX3NlbGVjdG9yIjogIntcImRpc2tcIjogXCJzc2RcIn0iLCAidG9sZXJhdGlvbnMiOiAiW3tcImtleVwiOiBcInN0b3JhZ2VcIiwgXCJvcGVyYXRvclwiOiBcIkVxdWFsXCIsIFwidmFsdWVcIjogXCJzM1wiLCBcImVmZmVjdFwiOiBcIk5vRXhlY3V0ZVwiLCBcInRvbGVyYXRpb25TZWNvbmRzXCI6IDYwfV0iLCAicHVsbF9zZWNyZXRzIjogIltcInB1bGxcIl0iLCAiYW5ub3RhdGlvbnMiOiAie1widGVhbVwiOiBcInN0b3JhZ2VcIn0ifSwgImxvY2tzdGVwIjogeyJiaW5hcnkiOiAiaW1hZ2VzLmV4YW1wbGUvbWluaW86MSIsICJwb29scyBvciBhZGRyZXNzZXMiOiAiZWE1ZTE4MDUzMDQyZTQzZWNiYWM4MmFhNjJmZTBmNDUyN2YxNDViMzc5NzE1ZDRjOTU3ODY3MTI4ZDdjOTk2NSIsICJyb290IGtleXMiOiAiPHNlY3JldCA1N2IwMTM5ODg3MGU+IiwgInBvcnQiOiAiOTAwMCIsICJwYXJpdHkiOiAiMiIsICJNSU5JT19CUk9XU0VSIjogIjxzZWNyZXQgMjVlNzRjMWI3MzgzPiIsICJNSU5JT19ST09UX1BBU1NXT1JEIjogIjxzZWNyZXQgOGEzY2E0ZDYyMGQxPiIsICJNSU5JT19ST09UX1VTRVIiOiAiPHNlY3JldCAzNzAzNzNiMGVjZDM+IiwgIk1JTklPX1NJVEVfUkVHSU9OIjogIjxzZWNyZXQgODMwNDlmM2ViYjQ1PiIsICJNSU5JT19TVE9SQUdFX0NMQVNTX1NUQU5EQVJEIjogIjxzZWNyZXQgNmQ0NmE5YzgwZmExPiIsICJNSU5JT19VUERBVEUiOiAiPHNlY3JldCAyNWU3NGMxYjczODM+In0sICJhbmNob3JzIjogeyJiaW5hcnkiOiAiaW1hZ2VzLmV4YW1wbGUvbWluaW86MSIsICJwb29scyBvciBhZGRyZXNzZXMiOiAiZWE1ZTE4MDUzMDQyZTQzZWNiYWM4MmFhNjJmZTBmNDUyN2YxNDViMzc5NzE1ZDRjOTU3ODY3MTI4ZDdjOTk2NSIsICJyb290IGtleXMiOiAiPHNlY3JldCA1N2IwMTM5ODg3MGU+IiwgInBvcnQiOiAiOTAwMCIsICJwYXJpdHkiOiAiMiJ9LCAibGlua3MiOiB7fSwgImNvbW1hbmQiOiBbXSwgImNoZWNrIjogWyItLXZlcnNpb24iXSwgInBvcnRzIjogWzkwMDBdLCAiYnVpbGQiOiB7InNoYTI1NiI6ICIiLCAiY3B1IjogImFueSIsICJwcm9kdWN0IjogbnVsbCwgInJlbGVhc2UiOiBudWxsLCAicGFja2FnZSI6IG51bGwsICJpbWFnZSI6ICJpbWFnZXMuZXhhbXBsZS9taW5pbzoxIn0sICJ0cnVzdCI6ICItLS0tLUJFR0lOIENFUlRJRklDQVRFLS0tLS1cbk1JSUJ2ekNDQVdXZ0F3SUJBZ0lVSy9iRDE4NlVsT0ZzWlV3Y2RLM2VZRUtNcDBrd0NnWUlLb1pJemowRUF3SXdcbk96RVZNQk1HQTFVRUNnd01jek5tYkdWbGRDQndjbTlrTVNJd0lBWURWUVFEREJsb2IyOXNhU0JEUVNCbE1UQXhcbllqRTNObU13TjJVNE5HRm1NQ0FYRFRFMk1USXlOekU1TkRNMU1sb1lEek13TWpZd05ESTNNVGswTXpVeVdqQTdcbk1SVXdFd1lEVlFRS0RBeHpNMlpzWldWMElIQnliMlF4SWpBZ0JnTlZCQU1NR1dodmIyeHBJRU5CSUdVeE1ERmlcbk1UYzJZekEzWlRnMFlXWXdXVEFUQmdjcWhrak9QUUlCQmdncWhrak9QUU1CQndOQ0FBUzhRcUhmQzBDTmtKSjZcbk53bjJSWkpVRXBYSFFDNm1Oc1VDYXl3UkNhUFhPRVVuNXZoSi9OWFNuMnJHSnRzS3BURXFsK0hSZGVwVkJpQXJcblpOR2R1cm4ybzBVd1F6QVNCZ05WSFJNQkFmOEVDREFHQVFIL0FnRUFNQTRHQTFVZER3RUIvd1FFQXdJQmhqQWRcbkJnTlZIUTRFRmdRVXJMNEZheE5jR1ZnbHdLYUpxcUZVS3d4YUtMRXdDZ1lJS29aSXpqMEVBd0lEU0FBd1JRSWdcbklCVzVBcDF0dmY5SXlrNkIwU09HY1hjNWVLK1V0UDM4aElFOHltaTBsaUVDSVFDNElLcE9pZ0pBeG1GNVo5dDJcbjVJb2ExRi9teHBjeUE0NEtsOFFldmxmVHZBPT1cbi0tLS0tRU5EIENFUlRJRklDQVRFLS0tLS1cbiIsICJyZWxvYWRfc2lnbmFsIjogIkhVUCIsICJyZWxvYWRzX2ZpbGVzIjogZmFsc2UsICJ0ZW1wbGF0ZSI6IHsibWV0YWRhdGEiOiB7ImxhYmVscyI6IHsiczNmbGVldC9mbGVldCI6ICJwcm9kIiwgInMzZmxlZXQvdGVuYW50IjogImhvb2xpIiwgInMzZmxlZXQvcG9vbCI6ICJtYWluIiwgInMzZmxlZXQvZ2VuZXJhdGlvbiI6ICIwZjFhZmYyYTA2NzkifSwgImFubm90YXRpb25zIjogeyJ0ZWFtIjogInN0b3JhZ2UifX0sICJzcGVjIjogeyJhdXRvbW91bnRTZXJ2aWNlQWNjb3VudFRva2VuIjogZmFsc2UsICJlbmFibGVTZXJ2aWNlTGlua3MiOiBmYWxzZSwgInRlcm1pbmF0aW9uR3JhY2VQZXJpb2RTZWNvbmRzIjogNzAsICJzZWN1cml0eUNvbnRleHQiOiB7InJ1bkFzTm9uUm9vdCI6IHRydWUsICJydW5Bc1VzZXIiOiAxMDAwLCAicnVuQXNHcm91cCI6IDEwMDAsICJmc0dyb3VwIjogMTAwMCwgImZzR3JvdXBDaGFuZ2VQb2xpY3kiOiAiT25Sb290TWlzbWF0Y2giLCAic2VjY29tcFByb2ZpbGUiOiB7InR5cGUiOiAiUnVudGltZURlZmF1bHQifX0sICJhZmZpbml0eSI6IHsicG9kQW50aUFmZmluaXR5IjogeyJwcmVmZXJyZWREdXJpbmdTY2hlZHVsaW5nSWdub3JlZER1cmluZ0V4ZWN1dGlvbiI6IFt7IndlaWdodCI6IDEwMCwgInBvZEFmZmluaXR5VGVybSI6IHsibGFiZWxTZWxlY3RvciI6IHsibWF0Y2hMYWJlbHMiOiB7InMzZmxlZXQvZmxlZXQiOiAicHJvZCIsICJzM2ZsZWV0L3RlbmFudCI6ICJob29saSIsICJzM2ZsZWV0L3Bvb2wiOiAibWFpbiJ9fSwgInRvcG9sb2d5S2V5IjogImt1YmVybmV0ZXMuaW8vaG9zdG5hbWUifX1dfX0sICJ0b3BvbG9neVNwcmVhZENvbnN0cmFpbnRzIjogW3sibGFiZWxTZWxlY3RvciI6IHsibWF0Y2hMYWJlbHMiOiB7InMzZmxlZXQvZmxlZXQiOiAicHJvZCIsICJzM2ZsZWV0L3RlbmFudCI6ICJob29saSIsICJzM2ZsZWV0L3Bvb2wiOiAibWFpbiJ9fSwgInRvcG9sb2d5S2V5IjogInRvcG9sb2d5Lmt1YmVybmV0ZXMuaW8vem9uZSIsICJtYXhTa2V3IjogMSwgIndoZW5VbnNhdGlzZmlhYmxlIjogIlNjaGVkdWxlQW55d2F5In1dLCAibm9kZVNlbGVjdG9yIjogeyJkaXNrIjogInNzZCJ9LCAidG9sZXJhdGlvbnMiOiBbeyJrZXkiOiAic3RvcmFnZSIsICJvcGVyYXRvciI6ICJFcXVhbCIsICJ2YWx1ZSI6ICJzMyIsICJlZmZlY3QiOiAiTm9FeGVjdXRlIiwgInRvbGVyYXRpb25TZWNvbmRzIjogNjB9XSwgImltYWdlUHVsbFNlY3JldHMiOiBbeyJuYW1lIjogInB1bGwifV0sICJjb250YWluZXJzIjogW3sibmFtZSI6ICJzZXJ2ZXIiLCAiaW1hZ2UiOiAiaW1hZ2VzLmV4YW1wbGUvbWluaW86MSIsICJpbWFnZVB1bGxQb2xpY3kiOiAiSWZOb3RQcmVzZW50IiwgImFyZ3MiOiBbInNlcnZlciIsICItLXF1aWV0IiwgIi0tY2VydHMtZGlyIiwgIi9ldGMvczNmbGVldC9jZXJ0cyIsICItLWFkZHJlc3MiLCAiOjkwMDAiLCAiLS1kbnMtY2FjaGUtdHRsIiwgIjJzIiwgImh0dHBzOi8vbWFpbi17MC4uLjF9Lm5vZGVzLnN0b3JhZ2Uuc3ZjLms4cy5leGFtcGxlOjkwMDAvdm9sdW1lezEuLi4yfS9kYXRhIl0sICJlbnYiOiBbeyJuYW1lIjogIkhPTUUiLCAidmFsdWUiOiAiL3RtcCJ9LCB7Im5hbWUiOiAiR09NRU1MSU1JVCIsICJ2YWx1ZUZyb20iOiB7InNlY3JldEtleVJlZiI6IHsibmFtZSI6ICJzZXJ2ZXItMGYxYWZmMmEwNjc5IiwgImtleSI6ICJHT01FTUxJTUlUIn19fSwgeyJuYW1lIjogIk1JTklPX0JST1dTRVIiLCAidmFsdWVGcm9tIjogeyJzZWNyZXRLZXlSZWYiOiB7Im5hbWUiOiAic2VydmVyLTBmMWFmZjJhMDY3OSIsICJrZXkiOiAiTUlOSU9fQlJPV1NFUiJ9fX0sIHsibmFtZSI6ICJNSU5JT19ST09UX1BBU1NXT1JEIiwgInZhbHVlRnJvbSI6IHsic2VjcmV0S2V5UmVmIjogeyJuYW1lIjogInNlcnZlci0wZjFhZmYyYTA2NzkiLCAia2V5IjogIk1JTklPX1JPT1RfUEFTU1dPUkQifX19LCB7Im5hbWUiOiAiTUlOSU9fUk9PVF9VU0VSIiwgInZhbHVlRnJvbSI6IHsic2VjcmV0S2V5UmVmIjogeyJuYW1lIjogInNlcnZlci0wZjFhZmYyYTA2NzkiLCAia2V5IjogIk1JTklPX1JPT1RfVVNFUiJ9fX0sIHsibmFtZSI6ICJNSU5JT19TSVRFX1JFR0lPTiIsICJ2YWx1ZUZyb20iOiB7InNlY3JldEtleVJlZiI6IHsibmFtZSI6ICJzZXJ2ZXItMGYxYWZmMmEwNjc5IiwgImtleSI6ICJNSU5JT19TSVRFX1JFR0lPTiJ9fX0sIHsibmFtZSI6ICJNSU5JT19TVE9SQUdFX0NMQVNTX1NUQU5EQVJEIiwgInZhbHVlRnJvbSI6IHsic2VjcmV0S2V5UmVmIjogeyJuYW1lIjogInNlcnZlci0wZjFhZmYyYTA2NzkiLCAia2V5IjogIk1JTklPX1NUT1JBR0VfQ0xBU1NfU1RBTkRBUkQifX19LCB7Im5hbWUiOiAiTUlOSU9fVVBEQVRFIiwgInZhbHVlRnJvbSI6IHsic2VjcmV0S2V5UmVmIjogeyJuYW1lIjogInNlcnZlci0wZjFhZmYyYTA2NzkiLCAia2V5IjogIk1JTklPX1VQREFURSJ9fX1dLCAicG9ydHMiOiBbeyJjb250YWluZXJQb3J0IjogOTAwMCwgInByb3RvY29sIjogIlRDUCJ9XSwgInJlc291cmNlcyI6IHsibGltaXRzIjogeyJtZW1vcnkiOiAiMTA3Mzc0MTgyNCJ9fSwgInN0YXJ0dXBQcm9iZSI6IHsiaHR0cEdldCI6IHsicGF0aCI6ICIvbWluaW8vaGVhbHRoL2xpdmUiLCAicG9ydCI6IDkwMDAsICJzY2hlbWUiOiAiSFRUUFMifSwgInBlcmlvZFNlY29uZHMiOiAxLCAidGltZW91dFNlY29uZHMiOiA1LCAiZmFpbHVyZVRocmVzaG9sZCI6IDYwMH0sICJsaXZlbmVzc1Byb2JlIjogeyJodHRwR2V0IjogeyJwYXRoIjogIi9taW5pby9oZWFsdGgvbGl2ZSIsICJwb3J0IjogOTAwMCwgInNjaGVtZSI6ICJIVFRQUyJ9LCAicGVyaW9kU2Vjb25kcyI6IDEwLCAidGltZW91dFNlY29uZHMiOiA1LCAiZmFpbHVyZVRocmVzaG9sZCI6IDZ9LCAicmVhZGluZXNzUHJvYmUiOiB7Imh0dHBHZXQiOiB7InBhdGgiOiAiL21pbmlvL2hlYWx0aC9jbHVzdGVyL3JlYWQiLCAicG9ydCI6IDkwMDAsICJzY2hlbWUiOiAiSFRUUFMifSwgInBlcmlvZFNlY29uZHMiOiAyLCAidGltZW91dFNlY29uZHMiOiA1LCAiZmFpbHVyZVRocmVzaG9sZCI6IDJ9LCAibGlmZWN5Y2xlIjogeyJwcmVTdG9wIjogeyJzbGVlcCI6IHsic2Vjb25kcyI6IDN9fX0sICJzZWN1cml0eUNvbnRleHQiOiB7ImFsbG93UHJpdmlsZWdlRXNjYWxhdGlvbiI6IGZhbHNlLCAicmVhZE9ubHlSb290RmlsZXN5c3RlbSI6IHRydWUsICJjYXBhYmlsaXRpZXMiOiB7ImRyb3AiOiBbIkFMTCJdfX0sICJ2b2x1bWVNb3VudHMiOiBbeyJuYW1lIjogImNvbmZpZyIsICJtb3VudFBhdGgiOiAiL2V0Yy9zM2ZsZWV0IiwgInJlYWRPbmx5IjogdHJ1ZX0sIHsibmFtZSI6ICJ0bXAiLCAibW91bnRQYXRoIjogIi90bXAifSwgeyJuYW1lIjogInZvbHVtZTEiLCAibW91bnRQYXRoIjogIi92b2x1bWUxIn0sIHsibmFtZSI6ICJ2b2x1bWUyIiwgIm1vdW50UGF0aCI6ICIvdm9sdW1lMiJ9XX1dLCAidm9sdW1lcyI6IFt7Im5hbWUiOiAiY29uZmlnIiwgInByb2plY3RlZCI6IHsiZGVmYXVsdE1vZGUiOiAyODgsICJzb3VyY2VzIjogW3sic2VjcmV0IjogeyJuYW1lIjogInRscyIsICJpdGVtcyI6IFt7ImtleSI6ICJ0bHMuY3J0IiwgInBhdGgiOiAiY2VydHMvcHVibGljLmNydCJ9LCB7ImtleSI6ICJ0bHMua2V5IiwgInBhdGgiOiAiY2VydHMvcHJpdmF0ZS5rZXkifV19fSwgeyJzZWNyZXQiOiB7Im5hbWUiOiAic2VydmVyLTBmMWFmZjJhMDY3OSIsICJpdGVtcyI6IFt7ImtleSI6ICJjYS5jcnQiLCAicGF0aCI6ICJjZXJ0cy9DQXMvY2EuY3J0In1dfX1dfX0sIHsibmFtZSI6ICJ0bXAiLCAiZW1wdHlEaXIiOiB7fX1dfX19
    secret.names: TUlOSU9fUk9PVF9QQVNTV09SRCBNSU5JT19ST09UX1VTRVI=
    ca.crt: LS0tLS1CRUdJTiBDRVJUSUZJQ0FURS0tLS0tCk1JSUJ2ekNDQVdXZ0F3SUJBZ0lVSy9iRDE4NlVsT0ZzWlV3Y2RLM2VZRUtNcDBrd0NnWUlLb1pJemowRUF3SXcKT3pFVk1CTUdBMVVFQ2d3TWN6Tm1iR1ZsZENCd2NtOWtNU0l3SUFZRFZRUUREQmxvYjI5c2FTQkRRU0JsTVRBeApZakUzTm1Nd04yVTROR0ZtTUNBWERURTJNVEl5TnpFNU5ETTFNbG9ZRHpNd01qWXdOREkzTVRrME16VXlXakE3Ck1SVXdFd1lEVlFRS0RBeHpNMlpzWldWMElIQnliMlF4SWpBZ0JnTlZCQU1NR1dodmIyeHBJRU5CSUdVeE1ERmkKTVRjMll6QTNaVGcwWVdZd1dUQVRCZ2NxaGtqT1BRSUJCZ2dxaGtqT1BRTUJCd05DQUFTOFFxSGZDMENOa0pKNgpOd24yUlpKVUVwWEhRQzZtTnNVQ2F5d1JDYVBYT0VVbjV2aEovTlhTbjJyR0p0c0twVEVxbCtIUmRlcFZCaUFyClpOR2R1cm4ybzBVd1F6QVNCZ05WSFJNQkFmOEVDREFHQVFIL0FnRUFNQTRHQTFVZER3RUIvd1FFQXdJQmhqQWQKQmdOVkhRNEVGZ1FVckw0RmF4TmNHVmdsd0thSnFxRlVLd3hhS0xFd0NnWUlLb1pJemowRUF3SURTQUF3UlFJZwpJQlc1QXAxdHZmOUl5azZCMFNPR2NYYzVlSytVdFAzOGhJRTh5bWkwbGlFQ0lRQzRJS3BPaWdKQXhtRjVaOXQyCjVJb2ExRi9teHBjeUE0NEtsOFFldmxmVHZBPT0KLS0tLS1FTkQgQ0VSVElGSUNBVEUtLS0tLQo=
- apiVersion: v1
  kind: Secret
  metadata:
    name: tls
    namespace: storage
    labels:
      app.kubernetes.io/managed-by: s3fleet
      s3fleet/fleet: prod
      s3fleet/tenant: hooli
    annotations:
      s3fleet/digest: 76b291425e6d
  type: kubernetes.io/tls
  data:
    tls.crt: LS0tLS1CRUdJTiBDRVJUSUZJQ0FURS0tLS0tCk1JSUNNRENDQWRhZ0F3SUJBZ0lVUDJLL3p0aktzOThYVS9pWDlXSWU2WjVodm9Nd0NnWUlLb1pJemowRUF3SXcKT3pFVk1CTUdBMVVFQ2d3TWN6Tm1iR1ZsZENCd2NtOWtNU0l3SUFZRFZRUUREQmxvYjI5c2FTQkRRU0JsTVRBeApZakUzTm1Nd04yVTROR0ZtTUNBWERURTJNVEl5TnpFNU5ETTFNbG9ZRHpJNU1UWXdOVEl6TVRrME16VXlXakFaCk1SY3dGUVlEVlFRRERBNXpNMlpzWldWMElITmxjblpsY2pCWk1CTUdCeXFHU000OUFnRUdDQ3FHU000OUF3RUgKQTBJQUJFWnlTSWlwUjBMNXUzRU5VeXZzUWtoWFFRN0Vqb0JrZVA0blNQUXBncFpWdGJlVUdyZ2JmemJTRjZ2MApjZm1JK0d3eXVnUzM3NWFxNjE1VExCOUxNVG1qZ2Rjd2dkUXdWUVlEVlIwUkJFNHdUSUlrYldGcGJpMHdMbTV2ClpHVnpMbk4wYjNKaFoyVXVjM1pqTG1zNGN5NWxlR0Z0Y0d4bGdpUnRZV2x1TFRFdWJtOWtaWE11YzNSdmNtRm4KWlM1emRtTXVhemh6TG1WNFlXMXdiR1V3REFZRFZSMFRBUUgvQkFJd0FEQU9CZ05WSFE4QkFmOEVCQU1DQjRBdwpIUVlEVlIwbEJCWXdGQVlJS3dZQkJRVUhBd0VHQ0NzR0FRVUZCd01DTUIwR0ExVWREZ1FXQkJUb01SMVV0TlpWClorL0hqOENueFliQnZCQWs2akFmQmdOVkhTTUVHREFXZ0JTc3ZnVnJFMXdaV0NYQXBvbXFvVlFyREZvb3NUQUsKQmdncWhrak9QUVFEQWdOSUFEQkZBaUVBelRUVk5RdE5Ic1kvcFVRZWhub2RLOHJsY1Y2RVRsOCtHbTJtQ0ZQeApGREVDSUJNSll6bGlXNlJralRMazNLY2Y1RFB1TXVIanVPUnV3K0ZmbkZnUU9tTSsKLS0tLS1FTkQgQ0VSVElGSUNBVEUtLS0tLQo=
    tls.key: LS0tLS1CRUdJTiBQUklWQVRFIEtFWS0tLS0tCk1JR0hBZ0VBTUJNR0J5cUdTTTQ5QWdFR0NDcUdTTTQ5QXdFSEJHMHdhd0lCQVFRZ3F0RkROV1lMeDMyYkhaTisKY3h4Szd2dGJYc1VESFliQ3ptMzRYUVRkZXhhaFJBTkNBQVJHY2tpSXFVZEMrYnR4RFZNcjdFSklWMEVPeEk2QQpaSGorSjBqMEtZS1dWYlczbEJxNEczODIwaGVyOUhINWlQaHNNcm9FdCsrV3F1dGVVeXdmU3pFNQotLS0tLUVORCBQUklWQVRFIEtFWS0tLS0tCg==
- apiVersion: apps/v1
  kind: StatefulSet
  metadata:
    name: main
    namespace: storage
    labels:
      app.kubernetes.io/managed-by: s3fleet
      s3fleet/fleet: prod
      s3fleet/tenant: hooli
    annotations:
      s3fleet/servers: '2'
      s3fleet/digest: dee9d3147a23
  spec:
    replicas: 2
    serviceName: nodes
    podManagementPolicy: Parallel
    updateStrategy:
      type: OnDelete
    persistentVolumeClaimRetentionPolicy:
      whenDeleted: Retain
      whenScaled: Retain
    selector:
      matchLabels:
        s3fleet/fleet: prod
        s3fleet/tenant: hooli
        s3fleet/pool: main
    template:
      metadata:
        labels:
          s3fleet/fleet: prod
          s3fleet/tenant: hooli
          s3fleet/pool: main
          s3fleet/generation: 0f1aff2a0679
        annotations:
          team: storage
      spec:
        automountServiceAccountToken: false
        enableServiceLinks: false
        terminationGracePeriodSeconds: 70
        securityContext:
          runAsNonRoot: true
          runAsUser: 1000
          runAsGroup: 1000
          fsGroup: 1000
          fsGroupChangePolicy: OnRootMismatch
          seccompProfile:
            type: RuntimeDefault
        affinity:
          podAntiAffinity:
            preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                labelSelector:
                  matchLabels:
                    s3fleet/fleet: prod
                    s3fleet/tenant: hooli
                    s3fleet/pool: main
                topologyKey: kubernetes.io/hostname
        topologySpreadConstraints:
        - labelSelector:
            matchLabels:
              s3fleet/fleet: prod
              s3fleet/tenant: hooli
              s3fleet/pool: main
          topologyKey: topology.kubernetes.io/zone
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
        nodeSelector:
          disk: ssd
        tolerations:
        - key: storage
          operator: Equal
          value: s3
          effect: NoExecute
          tolerationSeconds: 60
        imagePullSecrets:
        - name: pull
        containers:
        - name: server
          image: images.example/minio:1
          imagePullPolicy: IfNotPresent
          args:
          - server
          - --quiet
          - --certs-dir
          - /etc/s3fleet/certs
          - --address
          - :9000
          - --dns-cache-ttl
          - 2s
          - https://main-{0...1}.nodes.storage.svc.k8s.example:9000/volume{1...2}/data
          env:
          - name: HOME
            value: /tmp
          - name: GOMEMLIMIT
            valueFrom:
              secretKeyRef:
                name: server-0f1aff2a0679
                key: GOMEMLIMIT
          - name: MINIO_BROWSER
            valueFrom:
              secretKeyRef:
                name: server-0f1aff2a0679
                key: MINIO_BROWSER
          - name: MINIO_ROOT_PASSWORD
            valueFrom:
              secretKeyRef:
                name: server-0f1aff2a0679
                key: MINIO_ROOT_PASSWORD
          - name: MINIO_ROOT_USER
            valueFrom:
              secretKeyRef:
                name: server-0f1aff2a0679
                key: MINIO_ROOT_USER
          - name: MINIO_SITE_REGION
            valueFrom:
              secretKeyRef:
                name: server-0f1aff2a0679
                key: MINIO_SITE_REGION
          - name: MINIO_STORAGE_CLASS_STANDARD
            valueFrom:
              secretKeyRef:
                name: server-0f1aff2a0679
                key: MINIO_STORAGE_CLASS_STANDARD
          - name: MINIO_UPDATE
            valueFrom:
              secretKeyRef:
                name: server-0f1aff2a0679
                key: MINIO_UPDATE
          ports:
          - containerPort: 9000
            protocol: TCP
          resources:
            limits:
              memory: '1073741824'
          startupProbe:
            httpGet:
              path: /minio/health/live
              port: 9000
              scheme: HTTPS
            periodSeconds: 1
            timeoutSeconds: 5
            failureThreshold: 600
          livenessProbe:
            httpGet:
              path: /minio/health/live
              port: 9000
              scheme: HTTPS
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet:
              path: /minio/health/cluster/read
              port: 9000
              scheme: HTTPS
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 2
          lifecycle:
            preStop:
              sleep:
                seconds: 3
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop:
              - ALL
          volumeMounts:
          - name: config
            mountPath: /etc/s3fleet
            readOnly: true
          - name: tmp
            mountPath: /tmp
          - name: volume1
            mountPath: /volume1
          - name: volume2
            mountPath: /volume2
        volumes:
        - name: config
          projected:
            defaultMode: 288
            sources:
            - secret:
                name: tls
                items:
                - key: tls.crt
                  path: certs/public.crt
                - key: tls.key
                  path: certs/private.key
            - secret:
                name: server-0f1aff2a0679
                items:
                - key: ca.crt
                  path: certs/CAs/ca.crt
        - name: tmp
          emptyDir: {}
    volumeClaimTemplates:
    - metadata:
        name: volume1
        labels:
          s3fleet/id: '44444444444444444444444444444444'
      spec:
        accessModes:
        - ReadWriteOnce
        resources:
          requests:
            storage: '10737418240'
        storageClassName: fast
    - metadata:
        name: volume2
        labels:
          s3fleet/id: '44444444444444444444444444444444'
      spec:
        accessModes:
        - ReadWriteOnce
        resources:
          requests:
            storage: '10737418240'
        storageClassName: fast
- apiVersion: v1
  kind: ResourceQuota
  metadata:
    name: limits
    namespace: storage
    labels:
      app.kubernetes.io/managed-by: s3fleet
      s3fleet/fleet: prod
      s3fleet/tenant: hooli
    annotations:
      s3fleet/digest: 89a3fbc7a254
  spec:
    hard:
      limits.memory: '2147483648'
    scopes:
    - NotTerminating
- apiVersion: v1
  kind: ConfigMap
  metadata:
    name: s3fleet-history
    namespace: storage
    labels:
      app.kubernetes.io/managed-by: s3fleet
  data:
    document.json: |-
      {
       "entries": [
        {
         "changes": [
          "install the server"
         ],
         "command": "deploy",
         "operator": "operator@controller",
         "outcome": "done",
         "run": "run1",
         "tenant": "hooli",
         "time": "2026-12-25T19:43:54.720+00:00"
        }
       ],
       "version": 1
      }
