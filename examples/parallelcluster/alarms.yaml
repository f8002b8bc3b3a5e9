Resources:
  Idle:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: !Sub "${ComputeFleet} has been idle for an hour."
      Namespace: AWS/EC2
      MetricName: CPUUtilization
      Dimensions:
        - { Name: AutoScalingGroupName, Value: !Ref ComputeFleet }
      Statistic: Maximum
      Period: 3600
      EvaluationPeriods: 1
      Threshold: 5
      ComparisonOperator: LessThanThreshold
