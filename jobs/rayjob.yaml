# A KubeRay job that replays a launch on a cluster of its own, saves the model, and deletes the cluster.
# It needs KubeRay 1.5.1 or later, for token authentication. It has not been launched on Kubernetes.
# Build the image from jobs/Dockerfile, and set it, the URIs and the account's role below.
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: coldray-study
spec:
  # --out and --model are URIs, or paths on a persistent volume of the head. Anything else is deleted with the cluster.
  entrypoint: >-
    python /opt/coldray/jobs/launch.py /opt/coldray/jobs/studies/ml-20m.yaml
    --data s3://your-bucket/ml-20m --out s3://your-bucket/results/ml-20m --model s3://your-bucket/models/ml-20m
  shutdownAfterJobFinishes: true
  rayClusterSpec:
    rayVersion: "2.61.0"
    enableInTreeAutoscaling: true
    authOptions:
      mode: token
    headGroupSpec:
      serviceType: ClusterIP
      # Left alone, KubeRay offers tasks all of a pod's memory, though the object store and Ray itself live in it too.
      rayStartParams:
        num-cpus: "0"
        memory: "8589934592" # 8 GiB
        object-store-memory: "4294967296" # 4 GiB
        disable-usage-stats: "true"
      template:
        spec:
          serviceAccountName: coldray
          containers:
            - name: ray-head
              image: &image your-registry/coldray:2.61.0-py311
              resources:
                requests: &head {cpu: "4", memory: 16Gi}
                limits: *head
    workerGroupSpecs:
      - groupName: workers
        replicas: 1
        minReplicas: 1
        maxReplicas: 20
        rayStartParams: &shares
          memory: "23622320128" # 22 GiB
          object-store-memory: "8589934592" # 8 GiB
        template:
          spec:
            containers:
              - name: ray-worker
                image: *image
                resources:
                  requests: &worker {cpu: "8", memory: 32Gi}
                  limits: *worker
      # For donors and methods that use a GPU. To turn it on, set all three counts to 1 or more, and build the
      # image for GPUs.
      - groupName: gpu-workers
        replicas: 0
        minReplicas: 0
        maxReplicas: 0
        rayStartParams: *shares
        template:
          spec:
            tolerations:
              - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
            containers:
              - name: ray-worker
                image: *image
                resources:
                  requests: &gpu {cpu: "8", memory: 32Gi, nvidia.com/gpu: "1"}
                  limits: *gpu
---
# The driver's identity, which needs to read and write the bucket. The annotation is that of EKS.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: coldray
  annotations:
    eks.amazonaws.com/role-arn: arn:aws:iam::YOUR-ACCOUNT:role/YOUR-ROLE
