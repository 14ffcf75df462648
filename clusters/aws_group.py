"""Makes the security group that aws.yaml needs, in the region's default VPC, and prints its id.

Its nodes reach each other. From outside there is only SSH, and only from the address given.
"""

import argparse
from ipaddress import IPv4Address

import boto3
from botocore.exceptions import BotoCoreError, ClientError


def make_group(region: str, address: IPv4Address) -> str:
    ec2 = boto3.client("ec2", region_name=region)
    name = f"emcomm-from-{address}"
    group: str = ec2.create_security_group(GroupName=name, Description="emcomm's nodes")["GroupId"]
    among_nodes = {"IpProtocol": "-1", "UserIdGroupPairs": [{"GroupId": group}]}
    ssh = {"IpProtocol": "tcp", "FromPort": 22, "ToPort": 22}
    ssh_from_address = ssh | {"IpRanges": [{"CidrIp": f"{address}/32"}]}
    ec2.authorize_security_group_ingress(
        GroupId=group, IpPermissions=[among_nodes, ssh_from_address]
    )
    return group


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("region", help="as in aws.yaml")
    parser.add_argument("address", type=IPv4Address, help="your machine's public address")
    arguments = parser.parse_args()
    try:
        print(make_group(arguments.region, arguments.address))
    except (BotoCoreError, ClientError) as error:
        parser.exit(1, f"Error: {error}\n")
