# Newsprism on a Ray cluster: `serve deploy infra/serve.yaml`, or a RayService's serveConfigV2.
#
# Every node needs the newsprism package. With more than one node, every node also needs
# NEWSPRISM_REDIS_URL in its environment; it holds a password, so keep it out of this file.

proxy_location: EveryNode

http_options:
  host: 0.0.0.0
  port: 8000

logging_config:
  enable_access_log: false

# Proxies inherit this when Serve first starts. It paces callers, keeps errors in JSON and bounds
# buffers, for every application on the cluster.
controller_options:
  runtime_env:
    env_vars:
      RAY_SERVE_HTTP_PROXY_CALLBACK_IMPORT_PATH: newsprism.serve_deploy.edge.middlewares
      NEWSPRISM_PROXY_OPEN_CALLS: "128"  # max_open_calls times the ingress replicas

applications:
  - name: newsprism
    route_prefix: /
    import_path: newsprism.serve_deploy.application:build

    args:
      settings:
        profiler: fast  # or a model folder, such as s3://models/profiler
        commenter: fluent  # needs its backbone on every node, as in the images; `fast` needs none
        guard: fast
        allow_sensitive: false
        block_list: []  # words and phrases that no comment may hold, or their file
        topics: []  # the only ones that calls may use; none means all
        # For an LLM, with its key in NEWSPRISM_LLM_KEY on every node:
        # commenter: llm
        # llm_url: http://llm:8000/v1
        # llm_model: NAME
        # llm_concurrency: 32  # open calls for each commenter replica, so one or two are enough
        # style: s3://models/style.txt  # a file
      limits:
        max_articles: 64
        max_characters: 100000
        max_comments: 10
        max_body_bytes: 2097152
        timeout_s: 120
        max_open_calls: 64  # of one key, in each ingress replica
      profiler_batch: {max_articles: 32, wait_s: 0}
      commenter_batch: {max_articles: 2, wait_s: 0}  # other keys wait for a batch; on a GPU, use 8

    deployments:
      - name: ingress
        num_replicas: 2
        ray_actor_options: {num_cpus: 0.5}

      # A model replica runs on a GPU if it is given one, or a share of one: num_gpus: 0.5.
      - name: profiler
        ray_actor_options: {num_cpus: 1, num_gpus: 0}
        max_ongoing_requests: 256  # calls in one replica, where keys take turns; keep it high
        max_queued_requests: 128  # calls waiting in each ingress replica; the next gets a 503
        autoscaling_config:
          min_replicas: 1
          max_replicas: 8
          target_ongoing_requests: 4
          upscale_delay_s: 10
          downscale_delay_s: 300

      - name: commenter
        ray_actor_options: {num_cpus: 1, num_gpus: 0, memory: 4800000000}  # `fluent` on a CPU
        max_ongoing_requests: 256
        max_queued_requests: 128
        autoscaling_config:
          min_replicas: 1
          max_replicas: 16
          target_ongoing_requests: 2
          upscale_delay_s: 10
          downscale_delay_s: 300
