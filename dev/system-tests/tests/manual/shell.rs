//! Runs one block, and compares its exit statuses and output with the page's.

use std::{fs, mem::take};

use testkit::process::command;

use crate::{page::Block, sandbox::Sandbox};

pub fn run(block: &Block, sandbox: &mut Sandbox) -> Result<(), String> {
    let at_block = |cause: String| format!("{}: {cause}", block.line);
    let commands = commands_to_run(block).map_err(at_block)?;
    let expected = match block.statuses[..] {
        [] => vec![0; commands.len()],
        [all] => vec![all; commands.len()],
        _ if block.statuses.len() == commands.len() => block.statuses.clone(),
        _ => return Err(at_block(format!("`exit` needs 1 or {} statuses", commands.len()))),
    };

    // One shell runs them all, so that `cd` and variables last as they do for a reader.
    let mut script = String::from("set -u -o pipefail\nexec 2>&1\n");
    for setup in &block.setup {
        script += &format!("{{ {setup}\n}} >\"$1.setup\" 2>&1 || {{ cat \"$1.setup\"; exit; }}\n");
    }
    for command in &commands {
        script += &format!("{command}echo $? >>\"$1\"\n");
    }
    let record = sandbox.private_file("statuses");
    fs::write(&record, "").unwrap();
    let ran = sandbox.bash(block).args(["-c", &script, "bash"]).arg(&record).output().unwrap();
    let output = String::from_utf8_lossy(&ran.stdout);
    let end = output.rmatch_indices('\n').nth(30).map_or(&*output, |(start, _)| &output[start..]);

    let record = fs::read_to_string(record).unwrap();
    let mut statuses = record.lines().map(|status| status.parse::<i32>().unwrap());
    for (command, expected) in commands.iter().zip(expected) {
        let cause = match statuses.next() {
            Some(status) if status == expected => continue,
            Some(status) => format!("exited {status}, not {expected}"),
            None => "did not finish, or its setup failed".into(),
        };
        return Err(at_block(format!("`{}` {cause}:\n{end}", command.trim())));
    }
    match block.shown.iter().find(|(_, shown)| !occurs(shown, &output)) {
        Some((line, _)) => Err(format!("{line}: this is not in the output, which ends:\n{end}")),
        None => Ok(()),
    }
}

fn commands_to_run(block: &Block) -> Result<Vec<String>, String> {
    let mut commands = split(&block.script)?;
    for start in &block.skipped {
        if commands.extract_if(.., |command| command.starts_with(start)).count() == 0 {
            return Err(format!("no command starts with the skipped `{start}`"));
        }
    }
    Ok(commands)
}

/// Each command with all its lines. Bash itself tells where one is complete.
fn split(script: &str) -> Result<Vec<String>, String> {
    let (mut commands, mut pending) = (Vec::new(), String::new());
    for line in script.lines() {
        if pending.is_empty() && line.trim().chars().next().is_none_or(|first| first == '#') {
            continue;
        }
        pending += &format!("{line}\n");
        // An unfinished here-document is only a warning, so the status would not tell.
        let complaints = command("bash").args(["-n", "-c", &pending]).output().unwrap().stderr;
        if complaints.is_empty() && !line.ends_with('\\') {
            commands.push(take(&mut pending));
        }
    }
    if pending.is_empty() { Ok(commands) } else { Err(format!("bash cannot parse: {pending}")) }
}

/// Whether `shown` is in `output`, where white space may differ and `...` stands for any text.
fn occurs(shown: &str, output: &str) -> bool {
    let squeezed = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
    let output = squeezed(output);
    let after = |rest, part| str::split_once(rest, &squeezed(part)).map(|(_, after)| after);
    shown.split("...").try_fold(output.as_str(), after).is_some()
}
