logs_dir: "{{ etc }}/logrotate.d"
logs_kept: {web: 14, worker: 7}
