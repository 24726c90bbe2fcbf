base_system_packages: [bash, coreutils, openssh-clients]
base_time_file: chrony.conf
