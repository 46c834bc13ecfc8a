apiVersion: v1
kind: ConfigMap
metadata:
  name: newsprism
data:
  # These are not valid bucket names, so a job fails until they are yours.
  INPUT_BUCKET: YOUR_INPUT_BUCKET
  OUTPUT_BUCKET: YOUR_OUTPUT_BUCKET
  MODEL_BUCKET: YOUR_MODEL_BUCKET
  AWS_DEFAULT_REGION: us-east-1
  # For a store other than AWS, add AWS_ENDPOINT_URL.
