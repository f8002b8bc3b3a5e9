// One sitting with the packaged extension in VS Code. `tests/judges/test_editors.py` starts it.

import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import type { Locator, Page } from "playwright-core";
import { environment, withEditor, write } from "./browser";

const SOURCE = `# The port that the site listens on.
param port: Int = 8080

role web {
  let conf = "/etc/nginx/conf.d/shop.conf"
  file(conf, "server { listen #{port}; }\\n")
  shell(sh"""
    if nginx -t -c #{conf}; then
      echo "$HOSTNAME serves #{port}"
    fi
    """)
}
`;

/** The editor draws spaces as no-break spaces, and a locator cannot hold an odd number of quotes. */
function showing(place: Locator, text: string): Locator {
  return place.filter({ hasText: new RegExp(text.replaceAll(" ", "\\s").replaceAll('"', "\\x22")) }).first();
}

async function command(page: Page, text: string): Promise<void> {
  await page.keyboard.press("F1");
  await page.locator(".quick-input-box input").fill(`>${text}`);
  await showing(page.locator(".quick-input-list .monaco-list-row"), text).click();
}

void test("the extension in VS Code", async () => {
  const workspace = join(environment("HOME"), "my site");
  const configure = (path: string, params = {}) => {
    write(join(workspace, ".vscode/settings.json"), JSON.stringify({ "nodecfg.path": path, "nodecfg.params": params }));
  };
  write(join(workspace, "main.nodecfg"), SOURCE);
  configure("./missing");

  await withEditor(workspace, async (page) => {
    const group = (index: number) => page.locator(".editor-group-container").nth(index);
    const [source, preview] = [group(0), group(1)];
    const line = (place: Locator, text: string) => showing(place.locator(".view-line"), text);
    const lens = (place: Locator, text: string) => showing(place.locator(".codelens-decoration a"), text);
    const colour = (text: string) =>
      showing(source.locator(".view-line span span"), `^ *${text} *$`).getAttribute("class");

    // A missing binary is explained, and correcting the setting is enough.
    await page.getByRole("treeitem", { name: "main.nodecfg" }).dblclick();
    await showing(page.locator(".notification-toast"), "Cannot find .*missing.* set nodecfg.path").waitFor();
    await command(page, "Clear All Notifications");
    configure(environment("NODECFG"));
    await lens(source, "of 16,384 bytes").click();
    assert.notEqual(await colour("then"), await colour("nginx"));

    // The preview switches between outputs, and follows settings and unsaved edits.
    await page.keyboard.press("Control+b");
    await lens(preview, "user-data").click();
    await lens(preview, "user-data .* of 16,384").waitFor();
    await lens(preview, "startup.sh").click();
    await lens(preview, "startup.sh .* bytes").waitFor();
    await line(preview, "bash").click();
    await page.keyboard.press("Control+End");
    await line(preview, "listen 8080").waitFor();
    configure(environment("NODECFG"), { port: 443 });
    await line(preview, "listen 443").waitFor();
    await line(source, '"""\\)').click();
    await page.keyboard.press("End");
    await page.keyboard.type('\nfile("/etc/motd", "hello", if_ex');
    await page.keyboard.press("Control+Space");
    await showing(page.locator(".suggest-widget .monaco-list-row"), "if_exists").click();
    await page.keyboard.type('"kep")');

    // A mistake is marked, the preview keeps its last good text, and a quick fix repairs it.
    const message = showing(source.locator(".marker-widget"), "keep");
    // The marks of half-typed text may still stand.
    for (let tries = 0; tries < 30 && !(await message.isVisible()); tries++) {
      await page.keyboard.press("Escape");
      await page.keyboard.press("F8");
      await page.waitForTimeout(500);
    }
    await message.waitFor();
    await line(preview, "listen 443").waitFor();
    const staleMark = preview.locator('.tab [class*="monaco-decoration-item"]').first();
    await staleMark.waitFor();
    await page.screenshot({ path: join(environment("HOME"), "vscode.png") });
    await page.keyboard.press("Escape");
    await command(page, "Auto Fix");
    await line(source, '^  file.*if_exists = "keep"').waitFor();
    await staleMark.waitFor({ state: "detached" });
    await line(preview, "/etc/motd").waitFor();

    // Typed key by key, a fence gets no extra quote, and the formatter tidies the rest.
    await page.keyboard.press("Control+End");
    await page.keyboard.type('let   probe=sh"""\nuptime\n"""');
    await command(page, "Format Document");
    await line(source, '^let probe.* = sh"""$').waitFor();
    assert.equal(await source.locator(".squiggly-error").count(), 0);
  });
});
