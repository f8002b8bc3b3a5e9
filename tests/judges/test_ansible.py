"""std/ansible, with Debian's ansible-core. Installing from PyPI is run against stand-ins."""

import json

IMPORT = 'import "std/ansible"'

PLAYBOOK = """
- hosts: all
  gather_facts: no
  tasks:
    - copy: { dest: /seen, content: "{{ {'text': text, 'deep': deep, 'secret': secret} | to_json }}" }
      tags: a b
    - copy: { src: beside.txt, dest: /beside }
      tags: a b
    - fail:
"""


def test_a_playbook_gets_its_variables_and_arguments_exactly(project, node):
    project.write("site.yml", PLAYBOOK)
    node.write("/password", "s3cr3t {{ x }}\"'")
    node.stub("ansible-playbook", then='exec /usr/bin/ansible-playbook "$@"')
    script = project.script(
        r"""
        file("beside.txt", "found")
        ansible.playbook(read("./site.yml"), args = ["--tags", "a b"], vars = {
          text = "it's {{ 6 * 7 }}\n$HOME"
          deep = { items = ["no", 1, true, "{% raw"] }
          secret = capture(sh"cat /password", secret = true)
        })
        """,
        IMPORT,
    )
    run = node.boot(script)
    assert json.loads(node.read("/seen")) == {
        "text": "it's {{ 6 * 7 }}\n$HOME",
        "deep": {"items": ["no", 1, True, "{% raw"]},
        "secret": node.read("/password"),
    }
    assert node.read("/beside") == "found"
    assert "s3cr3t" not in run.output + str(node.calls())
    assert "changed=2" in run.output and "changed=0" in node.boot(script).output


def test_a_failed_task_stops_the_role(project, node):
    steps = r'ansible.playbook("- {hosts: localhost, gather_facts: no, tasks: [fail: ]}", name = "site")'
    node.boot(project.script(f'{steps}\nfile("/later", "")', IMPORT), status=2)
    assert node.status()["failed_step"] == "site" and not node.exists("/later")


def test_install_happens_once_for_each_version(project, node):
    node.run("rm /usr/bin/ansible*")
    node.stub("apt-get")
    node.stub("python3", then='mkdir -p "$3/bin"; cp /usr/local/sbin/pip "$3/bin"')
    node.stub(
        "pip",
        then="""cd /opt/py3.12; install /bin/true bin/ansible-playbook; rm -rf lib
        mkdir -p "lib/python3/site-packages/${3/==/-}.dist-info" """,
    )
    for version in ("9.1.0", "9.1.0", "9.2.0"):
        node.boot(project.script(f'ansible.install("/opt/py3.12", version = "{version}")', IMPORT))
    assert [call[-1] for call in node.calls("pip")] == ["pip", "ansible==9.1.0", "pip", "ansible==9.2.0"]
    assert node.run("readlink /usr/local/bin/ansible-playbook").output == "/opt/py3.12/bin/ansible-playbook\n"
