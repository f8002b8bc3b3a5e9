AWSTemplateFormatVersion: 2010-09-09
Description: A web tier in an Auto Scaling group.

Parameters:
  Image:
    Type: AWS::SSM::Parameter::Value<AWS::EC2::Image::Id>
    Default: /aws/service/ami-amazon-linux-latest/al2023-ami-kernel-default-x86_64
  Subnets:
    Type: List<AWS::EC2::Subnet::Id>
  Greeting:
    Type: String
    Default: Hello
    MaxLength: 200

Resources:
  Logs:
    Type: AWS::S3::Bucket
  Role:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - { Effect: Allow, Principal: { Service: ec2.amazonaws.com }, Action: "sts:AssumeRole" }
      Policies:
        - PolicyName: drain
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: ["s3:ListBucket", "s3:PutObject"]
                Resource: [!GetAtt Logs.Arn, !Sub "${Logs.Arn}/*"]
              - Effect: Allow
                Action: autoscaling:DescribeAutoScalingInstances
                Resource: "*"
              # Naming the group would be a cycle, so its stack's tag stands for it.
              - Effect: Allow
                Action: ["autoscaling:RecordLifecycleActionHeartbeat", "autoscaling:CompleteLifecycleAction"]
                Resource: "*"
                Condition:
                  StringEquals:
                    autoscaling:ResourceTag/aws:cloudformation:stack-id: !Ref AWS::StackId
  Profile:
    Type: AWS::IAM::InstanceProfile
    Properties:
      Roles: [!Ref Role]
  Launch:
    Type: AWS::EC2::LaunchTemplate
    Properties:
      LaunchTemplateData:
        ImageId: !Ref Image
        InstanceType: t3.micro
        IamInstanceProfile: { Arn: !GetAtt Profile.Arn }
  Fleet:
    Type: AWS::AutoScaling::AutoScalingGroup
    Properties:
      MinSize: "2"
      MaxSize: "6"
      VPCZoneIdentifier: !Ref Subnets
      LaunchTemplate:
        LaunchTemplateId: !Ref Launch
        Version: !GetAtt Launch.LatestVersionNumber
    UpdatePolicy:
      AutoScalingRollingUpdate:
        MinInstancesInService: 1
        WaitOnResourceSignals: true
        PauseTime: PT10M
