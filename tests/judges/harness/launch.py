"""The user data that an instance gets from a template, once CloudFormation has filled it in."""

import base64
import json
import re
from typing import Any

from .project import Project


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
    return base64.b64decode(resolve(built["Resources"]["Node"]["Properties"]["UserData"], values)).decode()


def resolve(value: Any, values: dict[str, str]) -> str:
    match value:
        case str():
            return value
        case {"Ref": name}:
            return values[name]
        case {"Fn::GetAtt": [resource, attribute]}:
            return values[f"{resource}.{attribute}"]
        case {"Fn::Base64": text}:
            return base64.b64encode(resolve(text, values).encode()).decode()
        case {"Fn::Join": [separator, items]}:
            return str(separator).join(resolve(item, values) for item in items)
        case {"Fn::Sub": str(text)}:
            return resolve({"Fn::Sub": [text, {}]}, values)
        case {"Fn::Sub": [text, variables]}:
            known = values | {name: resolve(item, values) for name, item in variables.items()}
            return re.sub(r"\$\{(?:!|([^}]*)\})", lambda found: known[found[1]] if found[1] else "${", text)
    raise AssertionError(f"not an intrinsic that gives text: {value}")
