# Ray's cluster launcher on machines that you reach by SSH. From the repository's root:
#   ray get-auth-token --generate
#   ray up clusters/own-machines.yaml
# Use addresses on a private network, and machines with no other Ray: the launcher stops any.
# Each needs python3 with venv, and gcc; one with a GPU needs NVIDIA's driver 580 or later.
# Ray finds each machine's CPUs and GPUs by itself.
cluster_name: emcomm
auth_mode: token

provider:
  type: local
  head_ip: 192.168.0.10
  worker_ips:
    - 192.168.0.11 # CPU workers
    - 192.168.0.12
    - 192.168.0.21 # GPU workers

auth:
  ssh_user: your-user

file_mounts: {~/emcomm: .}
rsync_exclude: ["**/.git", "**/.venv", "**/runs"]
rsync_filter: [.gitignore]
setup_commands:
  - bash ~/emcomm/clusters/install.sh

head_start_ray_commands:
  - ray stop
  - >-
    ray start --head --port=6379 --dashboard-host=127.0.0.1
    --disable-usage-stats --autoscaling-config=~/ray_bootstrap_config.yaml
worker_start_ray_commands:
  - ray stop
  - ray start --address=$RAY_HEAD_IP:6379
