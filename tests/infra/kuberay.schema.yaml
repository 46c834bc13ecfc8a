# The fields of KubeRay's ray.io/v1 that the manifests use, and no others. Written from its API
# types; it is stricter than the CRDs. Pod templates are checked against Kubernetes' own schema.
RayJob:
  additionalProperties: false
  required: [entrypoint, rayClusterSpec]
  properties:
    entrypoint: {type: string, pattern: "^[^\\n]+$"}  # it is pasted into a shell line
    backoffLimit: &count {type: integer, minimum: 0}
    activeDeadlineSeconds: {type: integer, minimum: 1}
    shutdownAfterJobFinishes: {type: boolean}
    submitterPodTemplate: &pod {type: object, required: [spec]}
    rayClusterSpec: &cluster
      additionalProperties: false
      required: [rayVersion, headGroupSpec]
      properties:
        rayVersion: {type: string}
        authOptions:
          additionalProperties: false
          properties:
            mode: {enum: [token, disabled]}
            secretName: {type: string}
        upgradeStrategy:
          additionalProperties: false
          properties:
            type: {enum: [Recreate, None]}
        enableInTreeAutoscaling: {type: boolean}
        autoscalerOptions:
          additionalProperties: false
          properties:
            version: {enum: [v1, v2]}
            idleTimeoutSeconds: *count
            securityContext: {type: object}
        headGroupSpec:
          additionalProperties: false
          required: [template]
          properties:
            rayStartParams: &strings {type: object, additionalProperties: {type: string}}
            template: *pod
        workerGroupSpecs:
          type: array
          items:
            additionalProperties: false
            required: [groupName, minReplicas, maxReplicas, template]
            properties:
              groupName: {type: string}
              replicas: *count
              minReplicas: *count
              maxReplicas: *count
              rayStartParams: *strings
              template: *pod

RayCluster: *cluster

RayService:
  additionalProperties: false
  required: [serveConfigV2, rayClusterConfig]
  properties:
    serveConfigV2: {type: string}
    rayClusterConfig: *cluster
