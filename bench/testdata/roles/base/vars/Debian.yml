base_system_packages: [bash, coreutils, openssh-client]
base_time_file: chrony/chrony.conf
