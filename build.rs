fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    // At a fixed address the program has no pointers to adjust as it starts, which would take a
    // third of a small build. musl's targets link statically, and set this up by themselves.
    if std::env::var("TARGET").is_ok_and(|target| target.ends_with("-linux-gnu")) {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
}
