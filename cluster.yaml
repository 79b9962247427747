# A Ray cluster on AWS for coldray studies. docs/clusters.md says how to use it.
# It passes Ray's own validation, but has not been launched on a cloud. The launcher needs: pip install boto3
cluster_name: coldray
max_workers: 20
upscaling_speed: 2.0
idle_timeout_minutes: 5

# The launcher sends your local token to every node.
auth_mode: token

provider:
  type: aws
  region: us-west-2
  cache_stopped_nodes: false

auth:
  ssh_user: ubuntu

# One image pins Ray and Python together: Ray needs both to match on every node.
docker:
  image: rayproject/ray:2.61.0-py311-cpu
  container_name: coldray
  pull_before_run: true
  run_options: [--ulimit nofile=65536:65536]

head_node_type: head
available_node_types:
  # The head holds the driver, and runs no task. 256 GB is what Ray's own default gives its machine image.
  head:
    resources: {CPU: 0}
    node_config:
      InstanceType: m6i.2xlarge
      BlockDeviceMappings: [{DeviceName: /dev/sda1, Ebs: {VolumeSize: 256}}]
  # A lost spot worker costs only the tasks that it was running. One is always up, so that coldray can tell at
  # once whether a task fits a node.
  worker:
    min_workers: 1
    max_workers: 20
    resources: {}
    node_config:
      InstanceType: m6i.4xlarge
      InstanceMarketOptions: {MarketType: spot}
      BlockDeviceMappings: [{DeviceName: /dev/sda1, Ebs: {VolumeSize: 256}}]
  # For donors and methods that use a GPU. To turn it on, set min_workers to 1 and raise max_workers.
  gpu_worker:
    min_workers: 0
    max_workers: 0
    resources: {}
    docker:
      worker_image: rayproject/ray:2.61.0-py311-gpu
    node_config:
      InstanceType: g5.2xlarge
      # Amazon's image for deep learning, which has NVIDIA's driver.
      ImageId: latest_dlami
      BlockDeviceMappings: [{DeviceName: /dev/sda1, Ebs: {VolumeSize: 256}}]

# Launch from the root of the checkout.
file_mounts:
  /opt/coldray: .
rsync_exclude: ["**/.git", "**/.git/**", "**/.venv", "**/.venv/**"]
rsync_filter: [.gitignore]

# For the neural methods, make that [cluster,neural]: they can run on any node.
setup_commands:
  - pip install "/opt/coldray[cluster]" "ray==2.61.0"
head_setup_commands:
  - pip install boto3
worker_setup_commands: []

# The dashboard listens on loopback only. Reach it through the launcher's SSH tunnel.
head_start_ray_commands:
  - ray stop
  - >-
    ray start --head --port=6379 --object-manager-port=8076 --dashboard-host=127.0.0.1
    --disable-usage-stats --autoscaling-config=~/ray_bootstrap_config.yaml
worker_start_ray_commands:
  - ray stop
  - ray start --address=$RAY_HEAD_IP:6379 --object-manager-port=8076 --disable-usage-stats
