"""The user data that an instance gets from a template, once CloudFormation has filled it in."""

import json

from .project import Project
from .stack import user_data


def launch(project: Project, steps: str, values: dict[str, str], declarations: str = "") -> str:
    """Builds a role into the instance `Node`. `values` has parameters, and those of the resource `Cluster`."""
    parameters = [name for name in values if name.isalnum() and name != "Cluster"]
    template = {
        "Parameters": {name: {"Type": "String", "MaxLength": 8} for name in parameters},
        "Resources": {
            "Cluster": {"Type": "AWS::EKS::Cluster", "Properties": {}},
            "Node": {"Type": "AWS::EC2::Instance", "Properties": {"ImageId": "ami-1"}},
        },
    }
    project.write("stack.json", json.dumps(template))
    role = f'role r {{\n{steps}\ntarget cfn.template("./stack.json", "Node")\n}}'
    built = json.loads((project.build(f'import "std/cfn"\n{declarations}\n{role}\n') / "stack.json").read_text())
    return user_data(built["Resources"]["Node"], **values).decode()
