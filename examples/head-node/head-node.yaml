AWSTemplateFormatVersion: 2010-09-09
Description: A head node that is updated in place.

Parameters:
  # Not the latest image from SSM: a new one would replace the node at the next update.
  Image:
    Type: AWS::EC2::Image::Id
    Description: Amazon Linux 2023.
  Subnet:
    Type: AWS::EC2::Subnet::Id
  Clients:
    Type: String
    Default: 10.0.0.0/16
    AllowedPattern: '[0-9.]+/[0-9]+'
  Notice:
    Type: String
    Default: Run jobs on the compute nodes, not here.

Resources:
  Head:
    Type: AWS::EC2::Instance
    Properties:
      ImageId: !Ref Image
      InstanceType: t3.medium
      SubnetId: !Ref Subnet

Outputs:
  Address:
    Value: !GetAtt Head.PrivateIp
