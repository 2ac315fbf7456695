# MinIO on host 1, with the bucket `data`. No client may look for a cloud's metadata service.
export AWS_ACCESS_KEY_ID=test AWS_SECRET_ACCESS_KEY=testsecret AWS_DEFAULT_REGION=us-east-1 \
  AWS_EC2_METADATA_DISABLED=true AWS_ENDPOINT_URL=http://10.77.0.1:9000
bg 1 "$D/minio.log" env MINIO_ROOT_USER=test MINIO_ROOT_PASSWORD=testsecret MINIO_UPDATE=off \
  MINIO_BROWSER=off MINIO_CALLHOME_ENABLE=off \
  minio server --address 10.77.0.1:9000 --certs-dir "$D/certs" "$D/data"
retry 30 on 2 curl -fsS -m 20 --aws-sigv4 aws:amz:us-east-1:s3 -u test:testsecret \
  -H 'x-amz-content-sha256: UNSIGNED-PAYLOAD' -X PUT "$AWS_ENDPOINT_URL/data"
