project_id: local-project
region: us-central1
run_config:
  image: wine
  root: runs/wine
  experiment_name: wine-experiment
  scheduled_run_name: wine
  resources:
    fit: {cpu: "8", memory: 8Gi}
    __default__: {cpu: 1000m, memory: 2048Mi}
