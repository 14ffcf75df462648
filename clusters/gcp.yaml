# Ray's cluster launcher on Google Cloud. From the repository's root, on a machine in the VPC:
#   pip install google-api-python-client cryptography
#   ray get-auth-token --generate
#   ray up clusters/gcp.yaml
# First set project_id, and for the GPU nodes an image with NVIDIA's driver 580 or later.
# The nodes have no public address, so installing needs Cloud NAT.
cluster_name: emcomm
auth_mode: token
max_workers: 12
idle_timeout_minutes: 5

provider:
  type: gcp
  project_id: your-project
  region: us-central1
  availability_zone: us-central1-a
  use_internal_ips: true

auth:
  ssh_user: ubuntu

head_node_type: head
available_node_types:
  head:
    resources: {CPU: 0} # keeps the driver's node free
    node_config:
      machineType: c3d-standard-4
      networkInterfaces: &private [{subnetwork: regions/us-central1/subnetworks/default}]
      disks: &ubuntu
        - boot: true
          autoDelete: true
          initializeParams:
            diskSizeGb: 100
            sourceImage: projects/ubuntu-os-cloud/global/images/family/ubuntu-2404-lts-amd64
  cpu:
    min_workers: 1
    max_workers: 8
    resources: {CPU: 16}
    node_config:
      machineType: c3d-highcpu-16
      networkInterfaces: *private
      disks: *ubuntu
  gpu:
    min_workers: 0
    max_workers: 4
    resources: {CPU: 8, GPU: 1}
    node_config:
      machineType: g2-standard-8
      scheduling: {onHostMaintenance: TERMINATE}
      networkInterfaces: *private
      disks:
        - boot: true
          autoDelete: true
          initializeParams:
            diskSizeGb: 100
            sourceImage: projects/your-project/global/images/your-ubuntu-with-nvidia-driver-580

file_mounts: {~/emcomm: .}
rsync_exclude: ["**/.git", "**/.venv", "**/runs"]
rsync_filter: [.gitignore]
setup_commands:
  - sudo apt-get update && sudo apt-get -o DPkg::Lock::Timeout=600 install -y gcc python3-venv
  - bash ~/emcomm/clusters/install.sh google-api-python-client cryptography
head_setup_commands: [] # Ray's default would downgrade Google's client

head_start_ray_commands:
  - ray stop
  - >-
    ulimit -n 65536; ray start --head --port=6379 --dashboard-host=127.0.0.1
    --disable-usage-stats --autoscaling-config=~/ray_bootstrap_config.yaml
worker_start_ray_commands:
  - ray stop
  - ulimit -n 65536; ray start --address=$RAY_HEAD_IP:6379
