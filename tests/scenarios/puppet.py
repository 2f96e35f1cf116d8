"""Drives programs/puppet.c, whose first comment lists what it can be told."""
from harness import read_line, wait


class Puppet:
    def __init__(self, box, program, **settings):
        """`settings` are variables, less their CYGPROF_."""
        self.box = box
        self.process = box.start(program, env={f"CYGPROF_{name}": value for name, value in settings.items()})
        self.pid = int(read_line(self.process))
        (self.dump,) = box.dumps()

    def tell(self, *lines):
        """Returns the answer to the last."""
        for line in lines:
            self.process.stdin.write(f"{line}\n".encode())
            answer = int(read_line(self.process))
        return answer

    def ctl(self, *words):
        outcome = self.box.cygprof("ctl", self.dump, *words)
        assert (outcome.status, outcome.err) == (0, "")
        return outcome.out

    def report(self, *arguments):
        return self.box.report(*arguments, self.dump)

    def retire(self, verb, function):
        """On the scripted machine, 200 requests outlast several of a budget's windows."""
        self.tell(f"{verb} 200")
        assert function in self.report().retired()

    def end(self):
        """Returns what the program and the library wrote on stderr."""
        self.process.stdin.close()
        assert wait(self.process) == 0
        return self.process.stderr.read().decode()

    def finish(self):
        """The report of a run in which the library must have had nothing to say, and every call has ended."""
        assert self.end() == ""
        report = self.report()
        assert report.counts("open_calls") == {}
        return report
