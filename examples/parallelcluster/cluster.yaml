AWSTemplateFormatVersion: 2010-09-09
Description: The parts of a cluster's stack that concern updates and draining.

Parameters:
  Image:
    Type: AWS::EC2::Image::Id
  Subnet:
    Type: AWS::EC2::Subnet::Id
  Profile:
    Type: String
    Description: The nodes' instance profile.
  TemplateFolder:
    Type: String
    Description: The https:// URL of the folder in S3 that holds the built alarms.yaml.

Resources:
  HeadNodeLaunchTemplate:
    Type: AWS::EC2::LaunchTemplate
    Metadata:
      # ParallelCluster's hook runs this config set when it changes.
      AWS::CloudFormation::Init:
        configSets:
          update: [share]
        share:
          commands:
            dna:
              command: !Sub /opt/parallelcluster/scripts/share_compute_fleet_dna.py --region ${AWS::Region}
    Properties:
      LaunchTemplateData:
        ImageId: !Ref Image
        InstanceType: m7i.large
        IamInstanceProfile: { Name: !Ref Profile }
  HeadNode:
    Type: AWS::EC2::Instance
    Properties:
      SubnetId: !Ref Subnet
      LaunchTemplate:
        LaunchTemplateId: !Ref HeadNodeLaunchTemplate
        Version: !GetAtt HeadNodeLaunchTemplate.LatestVersionNumber
  ComputeLaunchTemplate:
    Type: AWS::EC2::LaunchTemplate
    Properties:
      LaunchTemplateData:
        ImageId: !Ref Image
        InstanceType: c7i.4xlarge
        IamInstanceProfile: { Name: !Ref Profile }
  ComputeFleet:
    Type: AWS::AutoScaling::AutoScalingGroup
    Properties:
      MinSize: "0"
      MaxSize: "64"
      VPCZoneIdentifier: [!Ref Subnet]
      LaunchTemplate:
        LaunchTemplateId: !Ref ComputeLaunchTemplate
        Version: !GetAtt ComputeLaunchTemplate.LatestVersionNumber
