- name: Raise the limits that MPI and NCCL meet
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Write the limits
      ansible.builtin.copy:
        dest: /etc/security/limits.d/90-hpc.conf
        mode: "0644"
        content: |
          * - memlock unlimited
          * - nofile {{ open_files }}
