description: Train or tune with Tensor2Tensor, as an ML Engine job

options:
  model: {help: The model's registered name, required: true}
  problem: {help: The problem's registered name, required: true}
  data-dir: {help: The gs:// folder of the data, required: true}
  output-dir: {help: The gs:// folder for checkpoints and summaries}
  t2t-usr-dir: {help: A folder of your own models and problems}
  t2t-checkout: {help: A checkout of Tensor2Tensor to run in place of the installed one}
  worker-gpu: {help: The number of GPUs, default: 1, choices: [0, 1, 4, 8]}
  use-tpu: {help: Train on a TPU, kind: SWITCH}
  master-type:
    help: An ML Engine machine type, which must have that hardware
    aliases: cloud-mlengine-master-type
  worker-replicas: {help: Must be 1, kind: NUMBER}
  ps-replicas: {help: Must be 0, kind: NUMBER}
  autotune-objective: {help: The summary to tune for; --tune gives the ranges}
  autotune-maximize: {help: Whether larger is better, default: "true", choices: ["true", "false", "True", "False"]}
  autotune-max-trials: {help: How many trials to run, kind: NUMBER, default: 10}
  autotune-parallel-trials: {help: How many to run at once, kind: NUMBER, default: 1}

let:
  trainer: tensor2tensor
  folder:
    first: ["${output-dir}", "${output}"]
  job:
    first: ["${name}", "${model}_${problem}_t2t_${now | time %Y%m%d_%H%M%S}"]
  # The first of each list is the default.
  fitting:
    first:
      - {when: use-tpu, then: cloud_tpu}
      - when: worker-gpu is 0
        then: [standard, large_model, complex_model_s, complex_model_m, complex_model_l]
      - {when: worker-gpu is 1, then: [standard_p100, standard_gpu, standard_v100]}
      - when: worker-gpu is 4
        then: [complex_model_m_p100, complex_model_m_gpu, complex_model_m_v100]
      - [complex_model_l_gpu, complex_model_l_v100]
  hardware:
    when: use-tpu
    then: a TPU
    else: --worker-gpu ${worker-gpu}

refuse:
  - when: folder is not gs://*
    because: --output-dir must be a gs:// path, since the job's own disk ends with it.
  - when: data-dir is not gs://*
    because: --data-dir must be a gs:// path. Copy the data there with `shunter storage cp -r`.
  - when: [master-type, "master-type is not ${fitting}"]
    because: --master-type ${master-type} does not go with ${hardware}, which takes ${fitting | join}.
  - when: args is --job-dir|--job-dir=*|--job_dir|--job_dir=*
    because: The service passes --job-dir itself. Give the folder as --output-dir.
  - when: args is --cloud_mlengine|--cloud_mlengine=T*|--cloud_mlengine=t*|--cloud_mlengine=1
    because: The recipe submits the job itself. Leave out --cloud_mlengine.
  - when: args is --hparams_range|--hparams_range=*
    because: >-
      The recipe cannot read --hparams_range. Give the ranges with --tune, or run Tensor2Tensor's own
      launcher, as in `shunter exec -- t2t-trainer --cloud_mlengine ...`.
  - {when: [worker-replicas, worker-replicas is not 0|1], because: &alone The t2t recipe runs on one machine.}
  - {when: [ps-replicas, ps-replicas is not 0], because: *alone}
  - {when: [workers, workers is not 1], because: *alone}
  - when: accelerator
    because: The t2t recipe takes its hardware from --worker-gpu or --use-tpu, not --accelerator.
  - when: [tune, not autotune-objective, not maximize, not minimize]
    because: Tuning needs --autotune-objective, the summary to tune for.
  - when: [autotune-objective, not tune]
    because: Give the ranges to tune, as in --tune 'learning_rate=log(0.05,0.25)'.

flags:
  name: ${job | identifier}
  output: ${folder}
  tune: ${tune | prefixed hp_}
  maximize: ["${maximize}", {when: autotune-maximize is true|True, then: "${autotune-objective}"}]
  minimize: ["${minimize}", {when: autotune-maximize is false|False, then: "${autotune-objective}"}]
  trials: {when: tune, then: {first: ["${trials}", "${autotune-max-trials}"]}}
  parallel: {when: tune, then: {first: ["${parallel}", "${autotune-parallel-trials}"]}}

job:
  jobId: ${job | identifier}
  trainingInput:
    scaleTier: CUSTOM
    masterType:
      first: ["${master-type}", "${fitting | first}"]
    runtimeVersion: "1.14"
    pythonVersion: "3.5"
    jobDir: ${folder}
    pythonModule: tensor2tensor.bin.t2t_trainer
    packageUris:
      - first: ["${t2t-checkout | package}", "${trainer | package_installed}"]
      - ${t2t-usr-dir | package_as t2t_usr_dir_internal tensor2tensor}
    args:
      - --model=${model}
      - --problem=${problem}
      - --data_dir=${data-dir}
      - --output_dir=${folder}
      - {when: use-tpu, then: --use_tpu=True, else: "--worker_gpu=${worker-gpu}"}
      - ${args}
      - {when: t2t-usr-dir, then: [--t2t_usr_dir, t2t_usr_dir_internal]}
