/** Vertex's Model, which is also each of its versions. */
export interface Model {
  name: string;
  displayName: string;
  description?: string;
  versionId?: string;
  versionAliases?: string[];
  versionDescription?: string;
  createTime?: string;
  updateTime?: string;
  versionCreateTime?: string;
  artifactUri?: string;
  containerSpec?: { imageUri?: string };
  labels?: Record<string, string>;
  pipelineJob?: string;
  trainingPipeline?: string;
  deployedModels?: { endpoint: string }[];
}

export interface ModelList {
  models?: Model[];
  nextPageToken?: string;
}

/** The most that the API gives at once. */
export const LARGEST_PAGE = 1000;
