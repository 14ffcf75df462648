# Ray's cluster launcher on AWS. From the repository's root:
#   pip install boto3
#   python clusters/aws_group.py us-west-2 YOUR-PUBLIC-ADDRESS
#   ray get-auth-token --generate
#   ray up clusters/aws.yaml
# Before `ray up`, put the id that aws_group.py prints in SecurityGroupIds, and an image of your
# region in each ImageId.
cluster_name: emcomm
auth_mode: token
max_workers: 12
idle_timeout_minutes: 5

provider:
  type: aws
  region: us-west-2

auth:
  ssh_user: ubuntu

# Any Ubuntu 24.04 image; for the GPU nodes, one with NVIDIA's driver 580 or later.
head_node_type: head
available_node_types:
  head:
    resources: {CPU: 0} # keeps the driver's node free
    node_config:
      InstanceType: m7a.xlarge
      ImageId: ami-YOUR-UBUNTU
      # Every node type needs this. For one without, Ray makes a group that opens SSH to the world.
      SecurityGroupIds: &group [sg-YOUR-GROUP]
      BlockDeviceMappings: &disk [{DeviceName: /dev/sda1, Ebs: {VolumeSize: 100}}]
  cpu:
    min_workers: 1
    max_workers: 8
    resources: {CPU: 16}
    node_config:
      InstanceType: c7a.4xlarge
      ImageId: ami-YOUR-UBUNTU
      SecurityGroupIds: *group
      BlockDeviceMappings: *disk
  gpu:
    min_workers: 0
    max_workers: 4
    resources: {CPU: 8, GPU: 1}
    node_config:
      InstanceType: g6.2xlarge
      ImageId: ami-YOUR-UBUNTU-WITH-NVIDIA-DRIVER-580
      SecurityGroupIds: *group
      BlockDeviceMappings: *disk

file_mounts: {~/emcomm: .}
rsync_exclude: ["**/.git", "**/.venv", "**/runs"]
rsync_filter: [.gitignore]
setup_commands:
  - sudo apt-get update && sudo apt-get -o DPkg::Lock::Timeout=600 install -y gcc python3-venv
  - bash ~/emcomm/clusters/install.sh boto3
head_setup_commands: []

head_start_ray_commands:
  - ray stop
  - >-
    ulimit -n 65536; ray start --head --port=6379 --dashboard-host=127.0.0.1
    --disable-usage-stats --autoscaling-config=~/ray_bootstrap_config.yaml
worker_start_ray_commands:
  - ray stop
  - ulimit -n 65536; ray start --address=$RAY_HEAD_IP:6379
