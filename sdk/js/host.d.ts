// The imports of wit/host.wit, which componentize-js supplies.

declare module "baluster:plugin/call@0.1.0" {
  export function get(name: string): string | undefined;
}

declare module "baluster:plugin/logging@0.1.0" {
  export function log(message: string): void;
}
