description: Train with the TensorFlow Model Garden, on one replica or many

options:
  experiment: {help: "A registered experiment, such as bert/sentence_prediction", required: true}
  mode:
    help: What the trainer is to do
    default: train
    choices: [train, eval, train_and_eval, continuous_eval, continuous_train_and_eval, train_and_validate, train_and_post_eval]
  config-file:
    help: A YAML file, local or in a bucket; later ones override earlier ones
    kind: LIST
  param:
    help: An override, as KEY=VALUE; it beats the files and the recipe's own
    kind: LIST
  batch-size:
    help: The batch of one accelerator, or of one replica that has none
    kind: NUMBER
  model-dir:
    help: The gs:// folder for checkpoints; by default, model in the output folder

freshFolder: true

let:
  job:
    first: ["${name}", "model_garden_${now | time %Y%m%d%H%M%S}"]
  folder:
    first: ["${output}", "${staging}/jobs/${job}"]
  image:
    first: ["${image}", host]
  gpus: {when: accelerator-type is NVIDIA_*, then: "${accelerator-count}", else: 0}
  factors: ["${batch-size}", "${workers}", "${accelerator-count}"]
  global-batch: {when: batch-size, then: "${factors | product}"}
  strategy:
    first:
      - {when: accelerator-type is TPU_*, then: tpu}
      - {when: [workers, workers is not 1], then: multi_worker_mirrored}
      - mirrored
  overrides:
    - runtime.distribution_strategy=${strategy}
    - runtime.num_gpus=${gpus}
    - {when: gpus is not 0, then: runtime.all_reduce_alg=nccl}
    - task.train_data.global_batch_size=${global-batch}
    - task.validation_data.global_batch_size=${global-batch}
    - ${param | listed_binding}

job:
  displayName: ${job}
  jobSpec:
    baseOutputDirectory:
      outputUriPrefix: ${folder}
    workerPoolSpecs:
      - replicaCount: 1
        machineSpec: {machineType: n1-standard-4}
        containerSpec:
          imageUri: ${image}
          # Otherwise the image's entry point is the trainer.
          command:
            first:
              - {when: module, then: [python3, -m, "${module}"]}
              - {when: image is host, then: [python3, -m, official.nlp.train]}
          args:
            - --experiment=${experiment}
            - --mode=${mode}
            - first: ["--model_dir=${model-dir}", "--model_dir=${folder}/model"]
            - --config_file=${config-file | stage folder}
            - --params_override=${overrides | join}
            - ${args}
