description: Train, evaluate or infer with T5X on a TPU

options:
  run-mode:
    help: What T5X is to do
    default: train
    choices: [train, eval, infer]
  gin-file:
    help: A local gin file; later ones override earlier ones
    kind: COMMA_LIST
    required: true
    aliases: gin-files
  gin-search-path:
    help: A folder in which gin looks for includes
    kind: COMMA_LIST
    aliases: gin-search-paths
  gin:
    help: An override, as KEY=VALUE; a value that gin could not read is taken as text
    kind: LIST
  tfds-data-dir:
    help: Where TensorFlow Datasets keeps its data
  job-name-prefix:
    help: What comes before the time in the job's name
    default: t5x_job

freshFolder: true

let:
  job:
    first: ["${name}", "${job-name-prefix}_${now | time %Y%m%d%H%M%S}"]
  folder:
    first: ["${output}", "${staging}/t5x_jobs/${job}"]
  image:
    first: ["${image}", host]

refuse:
  - when: [accelerator-type, accelerator-type is not TPU_V2|TPU_V3]
    because: The t5x recipe runs on tpu-v2 or tpu-v3, not on ${accelerator-type}.
  - when: [workers, workers is not 1]
    because: A TPU job has one replica. For more cores, give a count, as in --accelerator tpu-v3:32.
  - when: folder is not gs://*
    because: The output folder must be a gs:// path, not ${folder}.

job:
  displayName: ${job}
  jobSpec:
    baseOutputDirectory:
      outputUriPrefix: ${folder}
    workerPoolSpecs:
      - replicaCount: 1
        machineSpec: {machineType: cloud-tpu, acceleratorType: TPU_V2, acceleratorCount: 8}
        containerSpec:
          imageUri: ${image}
          # The image's entry point trains and evaluates. With no image, the current folder stands
          # for its working folder, and holds T5X's checkout as t5x.
          command:
            first:
              - {when: run-mode is infer, then: [python, ./t5x/t5x/infer.py]}
              - {when: image is host, then: [python, ./t5x/t5x/main.py]}
          env:
            when: [image is host, not code]
            then: {SHUNTER_WORKDIR: "${cwd}"}
          args:
            - when: run-mode is not infer
              then: --run_mode=${run-mode}
            - --gin.MODEL_DIR=${folder | quote}
            - --tfds_data_dir=${tfds-data-dir}
            - --gin_search_paths=${gin-search-path | join}
            - --gin_file=${gin-file | stage_gin folder gin-search-path}
            - --gin.${gin | gin_binding}
            - ${args}
