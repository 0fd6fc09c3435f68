# Three replicas that say who they are. The same file works with
# `gcloud ai custom-jobs create --config`, once `host` is a real image.
workerPoolSpecs:
  - &primary
    machineSpec:
      machineType: n1-standard-4
    replicaCount: 1
    containerSpec:
      imageUri: host
      command: [sh, -c, 'echo "rank $RANK of $WORLD_SIZE on $(uname -n)"']
  - <<: *primary
    replicaCount: 2
