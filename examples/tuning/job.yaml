# From the repository's root: shunter run examples/tuning/job.yaml --env SHUNTER_WORKDIR="$PWD"
displayName: digits-tuning
maxTrialCount: 16
parallelTrialCount: 2
studySpec:
  metrics:
  - {metricId: accuracy, goal: MAXIMIZE}
  parameters:
  - parameterId: lr
    scaleType: UNIT_LOG_SCALE
    doubleValueSpec: {minValue: 0.00001, maxValue: 0.3}
  - parameterId: units
    scaleType: UNIT_LOG_SCALE
    integerValueSpec: {minValue: 4, maxValue: 256}
  - parameterId: solver
    categoricalValueSpec: {values: [adam, sgd]}
    conditionalParameterSpecs:
    - parentCategoricalValues: {values: [sgd]}
      parameterSpec:
        parameterId: momentum
        scaleType: UNIT_REVERSE_LOG_SCALE
        doubleValueSpec: {minValue: 0.1, maxValue: 0.99}
  medianAutomatedStoppingSpec: {}
trialJobSpec:
  workerPoolSpecs:
  - machineSpec: {machineType: n1-standard-4}
    replicaCount: 1
    containerSpec:
      imageUri: host
      command: [python3, examples/tuning/train.py]
