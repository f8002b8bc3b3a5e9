#!/bin/bash
# Starts MinIO on a node with a bucket, and has the mock cloud hand out temporary keys for it.
set -euo pipefail
MINIO_ROOT_USER=$AWS_ACCESS_KEY_ID MINIO_ROOT_PASSWORD=$AWS_SECRET_ACCESS_KEY MINIO_SITE_REGION=$AWS_REGION \
  MINIO_UPDATE=off MINIO_BROWSER=off HOME=/root \
  /opt/minio/bin/minio server --address "${AWS_ENDPOINT_URL#http://}" /judge/buckets &>/judge/minio.log &

signed() {
  curl -fsS --retry 100 --retry-delay 1 --retry-all-errors --aws-sigv4 "aws:amz:$AWS_REGION:$1" \
    -u "$AWS_ACCESS_KEY_ID:$AWS_SECRET_ACCESS_KEY" "${@:2}" 2>>/judge/minio.log
}

[[ -d /judge/buckets/bucket ]] || signed s3 -X PUT -H 'x-amz-content-sha256: UNSIGNED-PAYLOAD' "$AWS_ENDPOINT_URL/bucket"
signed sts -d 'Action=AssumeRole&Version=2011-06-15' "$AWS_ENDPOINT_URL/" | python3 -c '
import json, pathlib, re, sys
keys = dict(re.findall(r"<(\w+)>([^<]+)<", sys.stdin.read()))
file = pathlib.Path("/judge/cloud.json")
cloud = json.loads(file.read_text())
cloud["aws_metadata"]["iam/security-credentials/role"] = json.dumps(keys | {"Token": keys["SessionToken"], "Code": "Success"})
file.write_text(json.dumps(cloud))'
