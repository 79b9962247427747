# A KubeRay job that runs one study on a cluster of its own, and then deletes the cluster.
# It has not been launched on Kubernetes. Build the image from jobs/Dockerfile, and set it and the URIs below.
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: coldray-study
spec:
  entrypoint: >-
    python /opt/coldray/jobs/study.py /opt/coldray/jobs/studies/ml-20m.yaml
    --data s3://your-bucket/ml-20m --out s3://your-bucket/results/ml-20m
  runtimeEnvYAML: |
    env_vars:
      RAY_task_oom_retries: "2"
  shutdownAfterJobFinishes: true
  rayClusterSpec:
    rayVersion: "2.61.0"
    enableInTreeAutoscaling: true
    authOptions:
      mode: token
    headGroupSpec:
      serviceType: ClusterIP
      rayStartParams:
        num-cpus: "0"
        disable-usage-stats: "true"
      template:
        spec:
          containers:
            - name: ray-head
              image: &image your-registry/coldray:2.61.0-py311
              env: &environment
                - {name: RAY_task_oom_retries, value: "2"}
              resources:
                requests: &head {cpu: "2", memory: 16Gi}
                limits: *head
    workerGroupSpecs:
      - groupName: workers
        replicas: 1
        minReplicas: 1
        maxReplicas: 20
        rayStartParams: {}
        template:
          spec:
            containers:
              - name: ray-worker
                image: *image
                env: *environment
                resources:
                  requests: &worker {cpu: "8", memory: 32Gi}
                  limits: *worker
