import os

# Set before Ray starts, since its controller is what writes to MLflow.
os.environ.update(MLFLOW_ALLOW_FILE_STORE="true", MLFLOW_DISABLE_TELEMETRY="true")
