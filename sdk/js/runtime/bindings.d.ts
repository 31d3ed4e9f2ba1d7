// The modules that exist only in a build: four from wit/check.wit, and two from bundle.config.js.

declare module "goalpost:check/workspace@0.1.1" {
  type Revision = "baseline" | "current";
  export function files(at: Revision): { path: string; size: bigint }[];
  export function read(at: Revision, path: string): Uint8Array | undefined;
  export function changes(): { path: string; kind: "added" | "modified" | "removed" }[];
  export function globs(): string[];
  export function facts(at: Revision): { path: string; value: string }[];
}

declare module "goalpost:check/commands@0.1.1" {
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

declare module "goalpost:check/reruns@0.1.1" {
  import type { Output } from "goalpost:check/commands@0.1.1";
  export type Lines = { start: number; count: number };
  export function changes(): { path: string; kind: "added" | "modified" | "removed" }[];
  export function read(at: "baseline" | "current", path: string): Uint8Array | undefined;
  export function hunks(path: string): { baseline: Lines; current: Lines }[];
  /** Throws an error whose `payload` says why a command did not run to its end. */
  export function run(undone: { path: string; hunks: Uint32Array | undefined }[]): Output[];
}

declare module "goalpost:check/approval@0.1.1" {
  export function allowedTests(): string[];
  export function offer(subjects: string[], paths: string[]): void;
}

declare module "goalpost:about" {
  const about: { name: string; version: string; description: string };
  export default about;
}

declare module "goalpost:project/check.js" {
  const check: import("./check.js").Check | undefined;
  export default check;
}
