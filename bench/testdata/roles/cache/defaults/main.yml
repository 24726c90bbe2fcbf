cache_dir: "{{ etc }}/cache"
cache_port: 6379
cache_memory: "{{ [ansible_facts.memtotal_mb // 8, 1024] | min }}"
cache_replica_of: ""
