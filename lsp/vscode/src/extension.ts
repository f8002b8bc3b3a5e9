// Connects the server and the preview to VS Code.

import { type CodeLens, commands, type ExtensionContext, languages, window, workspace } from "vscode";
import { Preview, SCHEME } from "./preview";
import { Server } from "./server";

const server = new Server();

/** Asks for one of the active file's roles, which its code lenses name. */
async function pickRole(preview: Preview): Promise<void> {
  const file = window.activeTextEditor?.document.uri;
  const lenses = file ? await commands.executeCommand<CodeLens[]>("vscode.executeCodeLensProvider", file) : [];
  const roles = lenses.flatMap(({ command }) => {
    if (command?.command !== "nodecfg.preview") return [];
    const [uri, role] = command.arguments as [string, string];
    return [{ uri, label: role, description: command.title }];
  });
  if (roles.length === 0) {
    void window.showInformationMessage("This file has no role to preview.");
    return;
  }
  const chosen = roles.length === 1 ? roles[0] : await window.showQuickPick(roles, { placeHolder: "Role" });
  if (chosen) await preview.open(chosen.uri, chosen.label);
}

export async function activate(context: ExtensionContext): Promise<void> {
  const preview = new Preview(server);
  context.subscriptions.push(
    commands.registerCommand("nodecfg.restart", () => server.restart()),
    commands.registerCommand("nodecfg.preview", (uri?: string, role?: string, output?: string) =>
      uri && role ? preview.open(uri, role, output) : pickRole(preview),
    ),
    workspace.registerTextDocumentContentProvider(SCHEME, preview),
    languages.registerCodeLensProvider({ scheme: SCHEME }, preview),
    window.registerFileDecorationProvider(preview),
    server.onDidBuild(() => {
      preview.refresh();
    }),
    workspace.onDidCloseTextDocument(({ uri }) => {
      preview.forget(uri);
    }),
    workspace.onDidGrantWorkspaceTrust(() => server.restart()),
    workspace.onDidChangeConfiguration(async (change) => {
      if (change.affectsConfiguration("nodecfg.path")) await server.restart();
      else if (change.affectsConfiguration("nodecfg.params")) await server.sendSettings();
    }),
  );
  await server.restart();
}

export function deactivate(): Promise<void> {
  return server.stop();
}
