worker_version: 3.2.0
worker_conf: "{{ etc }}/worker"
worker_release: "{{ root }}/opt/worker-{{ worker_version }}"
worker_queues: []
worker_limits: {max_jobs: 500, max_memory: 512M, nice: 5}
