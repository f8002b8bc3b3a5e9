// Finds the binary, and keeps one language server running.

import { execFile } from "node:child_process";
import { homedir } from "node:os";
import { resolve } from "node:path";
import { promisify } from "node:util";
import { commands, EventEmitter, window, workspace } from "vscode";
import { LanguageClient } from "vscode-languageclient/node";

function settings(): { params: unknown } {
  return { params: workspace.getConfiguration("nodecfg").get("params", {}) };
}

function binary(): string {
  const written = workspace.getConfiguration("nodecfg").get<string | null>("path")?.trim() ?? "";
  if (!/[\\/]/.test(written)) return written || "nodecfg";
  const folder = workspace.workspaceFolders?.[0]?.uri.fsPath ?? homedir();
  return resolve(folder, written.replace(/^~(?=[\\/])/, homedir).replace("${workspaceFolder}", "."));
}

/** Why `command` cannot serve, if it cannot. The client's own report is a stack trace. */
async function fault(command: string): Promise<string | undefined> {
  try {
    const { stdout } = await promisify(execFile)(command, ["--version"], { timeout: 30_000 });
    return stdout.startsWith("nodecfg ") ? undefined : `"${command}" is not nodecfg.`;
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    return code === "ENOENT" ? `Cannot find "${command}".` : `Cannot run "${command}": ${message.trim()}.`;
  }
}

async function reportMissing(reason: string): Promise<void> {
  const choice = await window.showErrorMessage(
    `${reason} Install nodecfg, or set nodecfg.path to its binary.`,
    "Open Settings",
    "Retry",
  );
  if (choice === "Open Settings") await commands.executeCommand("workbench.action.openSettings", "nodecfg.path");
  if (choice === "Retry") await commands.executeCommand("nodecfg.restart");
}

export class Server {
  private readonly built = new EventEmitter<void>();
  private readonly outputChannel = window.createOutputChannel("nodecfg");
  private client: LanguageClient | undefined;
  private turn = Promise.resolve();

  /** Fires after each check. */
  readonly onDidBuild = this.built.event;

  restart(): Promise<void> {
    // One at a time, or two quick changes of the path would leave two servers.
    const restart = () => this.stop().then(() => this.start());
    return (this.turn = this.turn.then(restart, restart));
  }

  async stop(): Promise<void> {
    const client = this.client;
    this.client = undefined;
    // A server that has died cannot be stopped, and need not be.
    await client?.dispose().catch(() => undefined);
  }

  async sendSettings(): Promise<void> {
    await this.client?.sendNotification("workspace/didChangeConfiguration", { settings: { nodecfg: settings() } });
  }

  async request<Result>(method: string, parameters: object): Promise<Result> {
    await this.turn;
    if (!this.client) throw new Error("the nodecfg language server is not running");
    return this.client.sendRequest<Result>(method, parameters);
  }

  private async start(): Promise<void> {
    const command = binary();
    const reason = await fault(command);
    if (reason) {
      void reportMissing(reason);
      return;
    }
    this.client = new LanguageClient(
      "nodecfg",
      { command, args: ["lsp", "--stdio"] },
      {
        documentSelector: ["file", "untitled"].map((scheme) => ({ scheme, language: "nodecfg" })),
        initializationOptions: settings,
        outputChannel: this.outputChannel,
      },
    );
    this.client.onNotification("nodecfg/didBuild", () => {
      this.built.fire();
    });
    await this.client.start();
  }
}
