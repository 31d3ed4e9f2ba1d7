// The modules that exist only in a build: two from wit/check.wit, and two from bundle.config.js.

declare module "goalpost:check/workspace@0.1.0" {
  type Revision = "baseline" | "current";
  export function files(at: Revision): { path: string; size: bigint }[];
  export function read(at: Revision, path: string): Uint8Array | undefined;
  export function changes(): { path: string; kind: "added" | "modified" | "removed" }[];
  export function facts(at: Revision): { path: string; value: string }[];
}

declare module "goalpost:check/commands@0.1.0" {
  export type Blob = { id: number; size: bigint };
  export type Output = {
    name: string;
    exitCode: number;
    stdout: Blob;
    stderr: Blob;
    reports: { path: string; content: Blob }[];
  };
  export function outputs(at: "baseline" | "current"): Output[] | undefined;
  export function read(id: number, offset: bigint, length: number): Uint8Array;
}

declare module "goalpost:about" {
  const about: { name: string; version: string; description: string };
  export default about;
}

declare module "goalpost:project/check.js" {
  const check: import("./check.js").Check | undefined;
  export default check;
}
