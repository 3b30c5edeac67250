// Starts `whowins lsp`, which does all the work.

import { homedir } from "node:os";
import { type ExtensionContext, workspace } from "vscode";
import { LanguageClient } from "vscode-languageclient/node";

export async function activate(context: ExtensionContext): Promise<void> {
  const settings = workspace.getConfiguration("whowins");
  const server = {
    command: settings.get<string>("path", "whowins"),
    args: ["lsp", ...settings.get<string[]>("arguments", [])],
    // Not the workspace, in which a relative path could find a program of the project's own.
    options: { cwd: homedir() },
  };
  // Templates and inventories come in any language, so the server decides which files count.
  const client = new LanguageClient("whowins", server, { documentSelector: [{ scheme: "file" }] });
  context.subscriptions.push(client);
  await client.start();
}
