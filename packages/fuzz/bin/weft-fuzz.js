#!/usr/bin/env node
import { pathToFileURL } from "node:url";
import { main } from "#cli";

process.exitCode = await main(process.argv.slice(2), (path) => import(pathToFileURL(path).href));
