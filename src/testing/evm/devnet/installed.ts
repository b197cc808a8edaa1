import { installedVersion } from "../../../common/installed.ts";

/** `packages` gives the version to install of each. */
export function requireInstalled(user: string, packages: Record<string, string>): void {
  const missing = Object.entries(packages).filter(([name]) => !installedVersion(name));
  if (missing.length === 0) return;
  const names = missing.map(([name, version]) => `${name}@${version}`).join(" ");
  throw new Error(`${user} needs packages that are not installed. Run: npm install -D ${names}`);
}
